"""Following noses through video."""
