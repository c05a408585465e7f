"""What detectors learn from: mosaics, refinement crops and hard negatives."""
