"""What parts are given: files, tables, labels and encoded samples."""
