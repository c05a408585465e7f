"""Train a model: python train.py dataset=afw"""

from nosepose.cli.research import run_job

if __name__ == "__main__":
    run_job("train")
