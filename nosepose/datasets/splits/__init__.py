"""Dividing records between training, validation and test, and remembering how."""
