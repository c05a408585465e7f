"""Rotations, boxes and the one crop function."""
