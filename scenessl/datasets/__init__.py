"""Published data sets and label files as core types, and generated films."""
