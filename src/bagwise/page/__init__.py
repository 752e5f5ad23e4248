"""The page that shows a collection's scores, and opens from disk."""
