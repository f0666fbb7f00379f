"""Measure how well a collection ranks, and choose its settings, from queries with judgments."""
