"""Other head-pose tools, behind the interface in benchmarks/systems.py."""
