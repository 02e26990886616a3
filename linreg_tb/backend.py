"""TensorFlow, imported quietly and quickly. Every other module takes `tf` from here."""

import gc
import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # or TensorFlow reserves the whole GPU

# The import makes a million objects and no garbage; looking for some takes a quarter of its time.
_collecting = gc.isenabled()
gc.disable()
try:
    import tensorflow as tf
finally:
    if _collecting:
        gc.enable()

__all__ = ["tf"]
