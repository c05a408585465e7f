"""Telling who is who within one video."""
