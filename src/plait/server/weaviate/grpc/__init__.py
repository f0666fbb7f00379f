"""Weaviate's gRPC API."""
