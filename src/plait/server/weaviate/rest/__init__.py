"""Weaviate's REST API."""
