"""How often each system is right."""
