"""Makes the labelled clips that the shot detector learns from: scenes, spliced, and then degraded."""
