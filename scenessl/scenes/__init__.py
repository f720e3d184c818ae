"""Scene boundaries from shot features, with a trained head or with none."""
