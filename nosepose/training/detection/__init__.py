"""Training the nose detectors."""
