"""A watched script, whose graph is known. The `checks` read a `case`, and `trials` replay it."""
