"""Ops read as terms, and terms written as a blackboard would."""
