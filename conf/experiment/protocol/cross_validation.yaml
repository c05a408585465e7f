# @package _global_
# Every face is tested once. Three folds train on about as many faces as the papers' splits do.
folds: 3
