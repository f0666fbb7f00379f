"""Filters: how they are written, the columns that answer them, and the documents that pass."""
