"""Score a saved model: python eval.py dataset=afw checkpoint=RUN"""

from nosepose.cli.research import run_job

if __name__ == "__main__":
    run_job("evaluate")
