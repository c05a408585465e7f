"""The test pictures, as every system gets them."""
