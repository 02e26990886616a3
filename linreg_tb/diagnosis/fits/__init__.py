"""The kit's own runs, whose options are known. A cure is tried `by_formula` or `by_retraining`."""
