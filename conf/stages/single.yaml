# Stages run in order, each from the one before. A stage lists what it changes in the config.
train: {}
