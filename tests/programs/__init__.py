"""A seeded generator of training scripts: correct ones in every style, and the same with a mistake put in."""
