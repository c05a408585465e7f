"""SVM-NosePose and the gradient baseline."""
