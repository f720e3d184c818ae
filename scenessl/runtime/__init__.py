"""What running takes: atomic files, locks, progress, recipes, registered parts and the machine."""
