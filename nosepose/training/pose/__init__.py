"""Training the pose models: networks and SVMs."""
