"""LightningModules and their losses."""
