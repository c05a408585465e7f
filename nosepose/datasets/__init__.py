"""One reader for each dataset, giving plain records.

Runs store a reader's module path in their config, so readers keep their places.
"""
