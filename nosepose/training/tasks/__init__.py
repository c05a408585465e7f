"""What eval.py can do with a saved model."""
