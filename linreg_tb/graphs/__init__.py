"""TensorFlow graphs that read like the blackboard. Nothing here knows of regression.

capture → flatten → stages → steps, updates → groups → simplify gives a `Diagram` and a GraphDef for
display, and `evaluate` gives the numbers. `diagram`, `text`, `lines` and `draw` import no TensorFlow.
"""
