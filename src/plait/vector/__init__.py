"""The vectors of one segment: exact distances, and an approximate index that chooses which to compute."""
