"""Photos in; tables and drawings out."""
