"""TensorFlow graphs that read like the blackboard. Nothing here knows of regression.

capture, flatten   a program → its ops            reading, idioms    ops → terms
stages, proof      which ops do what              forward, updates   terms → boxes with formulas
blocks             layers → blocks and repeats    simplify           all of that → a `Diagram`
evaluate, replay   the numbers on its wires       draw, panel        its pictures, with no TensorFlow
"""
