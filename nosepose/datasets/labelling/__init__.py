"""Labels that a dataset lacks: the user's own, fitted ones, or a model's."""
