title: The other datasets
tables:
  - kind: scores
    title: Multi-PIE
    thesis: [Table 3.2, Figure 3.2, Figure 3.3]
    notes: The SVM trains on 7,000 images. The rows give the number of test images.
    rows:
      - {label: "SVM, 10,000", experiment: multipie/svm, published: [94.13, 99.31]}
      - {label: "SVM, 355,900", experiment: multipie/svm_whole_test, published: [94.11, 99.29]}
      - {label: "Zhu and Ramanan, 900", published: [91.40, 99.99]}
      - {label: "Demirkus et al., 5,200", published: [94.46, null]}
    plots:
      - {caption: "SVM on 10,000 of Multi-PIE", experiment: multipie/svm}
      - {caption: SVM on all of Multi-PIE's test people, experiment: multipie/svm_whole_test}

  - kind: scores
    title: Multi-PIE, error in degrees
    thesis: [Section 3.1.1]
    metrics: [mae, sd]
    heading: mean / deviation
    rows:
      - {label: "SVM, 10,000", experiment: multipie/svm, published: [1.04, 4.85]}
      - {label: "SVM, 355,900", experiment: multipie/svm_whole_test, published: [1.06, 5.07]}
      - {label: "Peng et al., 3,600", published: [4.62, 3.89]}

  - kind: scores
    title: McGillFaces
    thesis: [Table 3.9, Figure 3.9, Figure 3.10, Figure 3.12]
    paper: [Table I]
    notes: >-
      The authors' tags of good and inconsistent labels were never published, so we filter by
      your tags or, without them, by agreement with the shipped model, which favours easy
      faces. CNN+ adds PaSC's training faces. Demirkus et al. had all 18,000
      frames and used their order in time.
    rows:
      - {label: SVM, experiment: mcgill/svm, published: [59.24, 83.34]}
      - {label: "CNN, folds", experiment: mcgill/cnn_cv, published: [59.76, 88.08]}
      - {label: CNN without cross-validation, experiment: mcgill/cnn_no_cv, published: [70.50, 90.76]}
      - {label: "Filtered: SVM", experiment: mcgill_filtered/svm, published: [70.71, 92.68]}
      - {label: "Filtered: CNN, folds", experiment: mcgill_filtered/cnn_cv, published: [68.47, 94.53]}
      - {label: "Filtered: CNN without cross-validation", experiment: mcgill_filtered/cnn_no_cv, published: [77.45, 97.50]}
      - {label: "Filtered: CNN+, folds", experiment: mcgill_filtered/cnn_plus_cv, published: [72.81, 94.57]}
      - {label: "Filtered: CNN+ without cross-validation", experiment: mcgill_filtered/cnn_plus_no_cv, published: [85.46, 97.50]}
      - {label: Demirkus et al., published: [79.02, null]}
    plots:
      - {caption: SVM on McGillFaces, experiment: mcgill/svm}
      - {caption: SVM on filtered McGillFaces, experiment: mcgill_filtered/svm}

  - kind: scores
    title: SFEW, PaSC and IJB-A
    thesis: [Table 3.11, Figure 3.14, Table 3.13, Figure 3.16, Figure 3.17]
    paper: [Table II, Table IV]
    metrics: [yaw_strict]
    heading: strict
    notes: >-
      These have five yaw classes and no pose labels of their own, and the authors' labels were
      never published. A score is against your label table or, without one, against
      model-labelled yaw. `nosepose inspect pasc` shows the class distribution, as in Figure 3.16.
    rows:
      - {label: "SFEW: SVM", experiment: sfew/svm, published: [83.60]}
      - {label: "PaSC: SVM", experiment: pasc/svm, published: [86.91]}
      - {label: "PaSC: CNN, folds", experiment: pasc/cnn_cv, published: [88.42]}
      - {label: "PaSC: CNN without cross-validation", experiment: pasc/cnn_no_cv, published: [90.85]}
      - {label: "IJB-A: SVM", experiment: ijba/svm, published: [76.47]}
      - {label: "IJB-A: CNN, folds", experiment: ijba/cnn_cv, published: [78.42]}
      - {label: "IJB-A: CNN augmented, folds", experiment: ijba/cnn_augmented_cv, published: [79.62]}
      - {label: "IJB-A: CNN without cross-validation", experiment: ijba/cnn_no_cv, published: [76.39]}
      - {label: "IJB-A: CNN augmented, without cross-validation", experiment: ijba/cnn_augmented_no_cv, published: [76.93]}
    plots:
      - {caption: SVM on SFEW, experiment: sfew/svm, panels: &strict [yaw_confusion_strict, yaw_classes]}
      - {caption: SVM on PaSC, experiment: pasc/svm, panels: *strict}
