"""Live cameras, plugged in or on the network, and a window for their pictures."""
