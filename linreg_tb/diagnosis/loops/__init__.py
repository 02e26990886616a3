"""A loop under `record`, of which only the path is known."""
