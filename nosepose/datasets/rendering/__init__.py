"""Rendered heads with exact poses."""
