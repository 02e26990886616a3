"""TensorFlow graphs that read like the blackboard. Nothing here knows of regression.

capture, flatten   a program → its ops
stages, sizes      which ops are the forward pass, the gradient and the update, and their shapes
formulas/, boxes/  ops → formulas → boxes. `simplify` runs all these steps, and gives a `Diagram`.
replay, evaluate   the ops run again, for the numbers on the wires
pictures/          its layout, for `draw` (exports) and `panel` (the page), with no TensorFlow
"""
