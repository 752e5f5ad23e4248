"""The numerics behind the learners. Nothing here knows about estimators or files."""
