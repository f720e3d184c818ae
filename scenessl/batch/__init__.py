"""Many inputs at once: finding them, naming them, and keeping one's failure from the rest."""
