"""The stack behind `auto`, and its members."""
