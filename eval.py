"""Score a saved model: python eval.py dataset=afw checkpoint=RUN"""

from nosepose.training.jobs import evaluate

if __name__ == "__main__":
    evaluate()
