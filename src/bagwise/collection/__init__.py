"""A user's own collection: from a folder and tag sheets to scores, a model and a page."""
