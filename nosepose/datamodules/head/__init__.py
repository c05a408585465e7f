"""What the head view and its proposal network learn from: covered, turned and dark faces."""
