"""Shot search."""
