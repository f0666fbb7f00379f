"""Pool two sides' candidates, and turn their scores into one ranking."""
