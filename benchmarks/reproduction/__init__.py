"""Running the experiments of the thesis and the paper, and writing docs/reproduction.md."""
