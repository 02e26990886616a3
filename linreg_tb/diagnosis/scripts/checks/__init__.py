"""One small check for each kind of mistake in a watched script. Each takes a `Case`."""
