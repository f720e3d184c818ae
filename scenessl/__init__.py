"""Learn and use the structure of films."""
