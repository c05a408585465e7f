"""A run's metrics, predictions and plots together."""
