"""Files to objects, and objects to files."""
