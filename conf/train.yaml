defaults:
  - job
  - _self_
  - dataset: synthetic
  - model: cnn
  - stages: single
  - trainer: default
  - callbacks: null
  - logger: csv
  - hparams_search: null
  - experiment: null
  - debug: null

seed: 0        # fixes the training
split_seed: 0  # fixes the split
folds: null    # k for grouped k-fold cross-validation
mix: []        # further datasets to train on, by name or as paths of label tables
test_on: null  # score on this dataset instead
init: null     # fine-tune this run or checkpoint
resume: null   # continue this run's folder
callbacks: {}  # NAME: {_target_: CLASS, …}, beside the ones that save checkpoints
# The val/ figure that ranks a sweep and that a job returns. By default a job returns an error
# to minimise: val/mae, or for a detector 100 − val/ap.
optimized_metric: null

crop:              # lengths in face sizes
  size: 48         # pixels a side
  region: 0.5      # the side of the square that the model sees
  lift: 0.04       # how far its centre lies above the nose tip
  ablation: false  # allow a region over 0.5, which is no longer the nose alone

augment:
  # The papers' mirror × turns in 5° steps: 14, 10, 6, 2 or 1 (none).
  folds: ${oc.select:dataset.augmentation,14}
  turn: 0           # mean size of a further random turn, in degrees
  shift: 0.04       # mean shift of the box on each axis, in box sides
  zoom: 0.08        # standard deviation of the box's log size
  stretch: 0.04     # the same for its width and height apart
  photometric: 1.0  # how often light, blur and noise change; 0 is never
  occlusion: 0.3    # share of faces with random shapes laid over them
  keyhole: 0        # share of those whose shapes are large and leave only a random opening
  fabrics: 0        # share of those whose shapes carry prints, stripes, checks or dots
  swing: 0          # standard deviation of a simulated turn out of the image plane, in degrees
  balance: 0        # 0 draws faces alike; 1 draws poses alike

fit:
  steps: ${dataset.steps}
  batch_size: 64    # over all devices
  optimizer: muon   # or adamw, sgd, any other of timm's, or {_target_: CLASS, …}
  scheduler: null   # {_target_: CLASS, …}; by default lr rises briefly, then falls in a line to 0
  lr: 0.002         # at its peak
  weight_decay: 0.1
  check_every: 250  # steps in an epoch, after which it validates and saves last.ckpt
  keep: last        # or best, by validation error
  workers: 0        # processes that prepare batches; raise it for a GPU
