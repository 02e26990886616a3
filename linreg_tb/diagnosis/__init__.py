"""Say how a training went, and why. Each folder's `diagnose.py` is the way in.

fits/      the kit's own runs, whose options are known
scripts/   a watched script, whose graph is known
loops/     a recorded loop, of which only the path is known
symptoms   what all three see, in words
moves      the update rule, read off a path where no graph shows it
"""
