"""Side effects, with no Temporal in them."""
