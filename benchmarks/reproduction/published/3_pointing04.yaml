title: Pointing'04
tables:
  - kind: scores
    title: Yaw
    thesis: [Table 3.4, Figure 3.5, Figure 3.7]
    notes: >-
      The thesis trains on 1,842 photos and tests on 836, with Pawelczyk and Kawulok's nose boxes.
      We train on all 1,860 of people 1–10, also mirrored, and test on the other 930, with
      model-labelled boxes, some of them wrong.
    rows:
      - {label: SVM, experiment: pointing04/svm, published: [61.36, 95.69]}
      - {label: "SVM, folds", experiment: pointing04/svm_cv}
      - {label: CNN, experiment: pointing04/cnn_yaw}
      - {label: "CNN, folds", experiment: pointing04/cnn_cv}
      - {label: Gradient baseline, experiment: pointing04/gradient, published: [28.59, 69.38]}
      - {label: "The same, with its authors' parameters", published: [18.06, 45.45]}
      - {label: "The same, as its authors report it", published: [56.99, 93.41]}
    plots:
      - {caption: "SVM on Pointing'04, yaw", experiment: pointing04/svm}

  - kind: scores
    title: Pitch
    thesis: [Table 3.5, Figure 3.6, Figure 3.7]
    metrics: [pitch_strict, pitch_weak]
    rows:
      - {label: SVM, experiment: pointing04/svm, published: [58.49, 94.50]}
      - {label: "SVM, folds", experiment: pointing04/svm_cv}
      - {label: CNN, experiment: pointing04/cnn_pitch}
      - {label: "CNN, folds", experiment: pointing04/cnn_cv}
      - {label: Gradient baseline, experiment: pointing04/gradient, published: [28.23, 59.57]}
      - {label: "The same, with its authors' parameters", published: [13.88, 37.44]}
      - {label: "The same, as its authors report it", published: [47.91, 77.80]}
    plots:
      - caption: SVM on Pointing'04, pitch
        experiment: pointing04/svm
        panels: [pitch_confusion_strict, pitch_confusion_weak, pitch_classes]

  - kind: scores
    title: Yaw and pitch at once
    thesis: [Table 3.6]
    metrics: [both_strict, both_weak]
    notes: >-
      The thesis has a class for each pair of angles, and no definition of weak. We have a
      classifier for each axis, and allow one class of error on each.
    rows:
      - {label: SVM, experiment: pointing04/svm, published: [40.55, 91.87]}
      - {label: "SVM, folds", experiment: pointing04/svm_cv}
      - {label: CNN, experiment: pointing04/cnn_both}
      - {label: "CNN, folds", experiment: pointing04/cnn_cv}
      - {label: Gradient baseline, experiment: pointing04/gradient, published: [14.11, 66.27]}
      - {label: "The same, with its authors' parameters", published: [3.47, 27.27]}
      - {label: "The same, as its authors report it", published: [27.41, 73.46]}
