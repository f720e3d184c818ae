"""Shot encoders: a timm backbone and the card that rebuilds it."""
