"""`plait serve`: Weaviate's protocols and a native JSON API, over one database."""
