"""Weaviate's GraphQL API: `Get` and `Aggregate`."""
