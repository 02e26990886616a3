"""A diagram laid out with Graphviz. Nothing here imports TensorFlow."""
