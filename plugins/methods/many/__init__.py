"""Methods for thousands of labels."""
