"""The types and errors that every other package shares. They need only NumPy, and touch no file."""
