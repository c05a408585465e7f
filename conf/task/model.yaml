# @package _global_
task: model
checkpoint: ???  # a run, a checkpoint, an ONNX file, shipped or shipped_detector
split: test      # or val
detector: null   # also score a pose model on this detector's boxes
