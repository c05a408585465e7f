# From scratch on one dataset, then fine-tuning on `dataset`.
pretrain:
  dataset: synthetic  # a dataset's name, or the path of a label table
  mix: []
  test_on: null
finetune:
  fit:
    lr: 0.001
