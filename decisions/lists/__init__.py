"""One module for each list."""
