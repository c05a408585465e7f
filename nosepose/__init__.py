"""Head pose from the nose region alone."""
