"""From files to rows: the one loop behind Python, the commands, the page and Ray."""
