"""One module for each command, and the runner that they share. Heavy modules are imported late."""
