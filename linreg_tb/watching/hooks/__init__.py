"""Stand between a script and TensorFlow, and tell each `FollowedModel` of its steps."""
