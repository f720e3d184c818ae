"""The boundary heads. Each file is one, under its own name, and gives its `Head` class as `HEAD`."""
