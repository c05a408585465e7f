title: AFW
tables:
  - kind: scores
    title: Trained on AFW
    thesis: [Table 3.15, Figure 3.21]
    paper: [Table III]
    split: test_augmented
    notes: >-
      Scored, as in the papers, on 14 views of each test face; the plots show each face once. The
      paper's cross-validated CNN has one fixed test set, so its figure stands beside both our
      split and our folds. The thesis gives the SVM's weak score as 81.26.
    rows:
      - {label: SVM, experiment: afw/svm, published: [44.71, 81.21]}
      - {label: "SVM, folds", experiment: afw/svm_cv}
      - {label: Gradient baseline, experiment: afw/gradient}
      - {label: CNN, experiment: afw/cnn, published: [49.43, 86.96]}
      - {label: "CNN, folds", experiment: afw/cnn_cv, published: [49.43, 86.96]}
      - {label: CNN without cross-validation, experiment: afw/cnn_no_cv, published: [46.00, 86.00]}
      - {label: "CNN+, with Pointing'04", experiment: afw/cnn_plus}
      - {label: "Zhu and Ramanan, from 900 of Multi-PIE", published: [null, 81.00]}
    plots:
      - {caption: SVM on AFW, experiment: afw/svm}
      - {caption: CNN on AFW, experiment: afw/cnn}

  - kind: scores
    title: Trained in a studio, tested on AFW
    thesis: [Table 3.15, Figure 3.19, Figure 3.20]
    notes: >-
      Pointing'04, with the same 13 yaw classes but only 10 training people, stands in for
      Multi-PIE.
    rows:
      - {label: SVM from 900 of Multi-PIE, experiment: afw/svm_from_multipie_900, published: [22.22, 54.49]}
      - {label: "SVM from 7,000 of Multi-PIE", experiment: afw/svm_from_multipie_7000, published: [25.00, 70.09]}
      - {label: SVM from Pointing'04, experiment: afw/svm_from_pointing04}
      - {label: CNN from Pointing'04, experiment: afw/cnn_from_pointing04}
    plots:
      - {caption: SVM from 900 of Multi-PIE, experiment: afw/svm_from_multipie_900}
      - {caption: "SVM from 7,000 of Multi-PIE", experiment: afw/svm_from_multipie_7000}
      - {caption: SVM from Pointing'04, experiment: afw/svm_from_pointing04}
