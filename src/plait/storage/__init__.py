"""What is on disk, and when: commits, snapshots, segments and merges."""
