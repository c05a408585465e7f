"""The tool's head view, and the network that proposes faces to it."""
