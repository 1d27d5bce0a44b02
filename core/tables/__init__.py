"""From a file's columns to a matrix: tables, column roles, label columns and encoding."""
