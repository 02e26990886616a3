"""Formulas gathered into boxes, layers into blocks, and all of it into a diagram."""
