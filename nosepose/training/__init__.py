"""Data modules, Lightning modules, experiments and export."""
