"""See gradient descent and computation graphs in TensorBoard."""

__version__ = "0.1.0"
