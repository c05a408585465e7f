"""Train a model: python train.py dataset=afw"""

from nosepose.training.jobs import train

if __name__ == "__main__":
    train()
