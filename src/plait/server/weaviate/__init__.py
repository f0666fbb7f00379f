"""Weaviate's data model on plait's. `rest`, `graphql` and `grpc` only translate to and from the modules here."""
