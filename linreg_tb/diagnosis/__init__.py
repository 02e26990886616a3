"""Say how a training went, and why. There is one way in for each thing that can be known of it.

table_fits.py  The kit's own runs, whose options are known. A cure is tried `by_formula` or `by_retraining`.
watched.py     A script, whose graph is known. The `checks` read a `case`, and `trials` replay it.
loops.py       A recorded loop, of which only the path is known. `loop_rules` reads its update off that.

All three put what they see into words with `symptoms`.
"""
