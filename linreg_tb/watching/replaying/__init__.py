"""From what was seen of a model to a training that can be replayed. `study.py` leads the way."""
