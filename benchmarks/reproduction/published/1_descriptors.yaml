title: Descriptors and subregions
tables:
  - kind: descriptors
    title: Descriptors by subregions
    thesis: [Table 2.1]
    notes: >-
      Strict yaw accuracy in the SVM search's screening: 10 folds of 1,200 training crops. On
      Multi-PIE the thesis ranks LGIP, LGP, LBP; our copy lacks its figures.
    rows:
      - {label: Multi-PIE, experiment: multipie/svm}
      - {label: Pointing'04, experiment: pointing04/svm}
      - {label: AFW, experiment: afw/svm}

  - kind: subregions
    title: LGIP by subregions
    thesis: [Table 3.1, Table 3.3, Table 3.7, Table 3.8, Table 3.10, Table 3.12, Table 3.14]
    notes: >-
      Strict test accuracy with C = 32 and γ = 1; nothing is chosen from it. Table 3.10 is
      captioned PaSC but is about SFEW, and our copy has lost its order: 65.86, 72.31, 75.27,
      76.34, 76.61, 77.42, 79.57, 81.45, 81.99 and 83.60.
    rows:
      - label: Pointing'04, yaw
        experiment: pointing04/subregions
        published: [48.21, 54.90, 58.97, 57.18, 49.64, 48.56, 58.97, 61.36, 61.00, 59.09]
      - label: Pointing'04, pitch
        experiment: pointing04/subregions
        metric: test/pitch_strict
        published: [41.27, 57.89, 56.22, 51.67, 46.41, 39.47, 56.94, 58.49, 57.18, 55.02]
      - label: Pointing'04, both
        experiment: pointing04/subregions
        metric: test/both_strict
        published: [25.12, 35.53, 38.28, 40.55, 37.68, 37.92, 36.36, 36.96, 38.40, 38.52]
      - label: AFW, augmented
        experiment: afw/subregions
        metric: test_augmented/yaw_strict
        published: [28.21, 37.07, 36.25, 36.00, 35.46, 35.25, 44.71, 44.46, 44.82, 44.21]
      - label: AFW from 900 of Multi-PIE
        experiment: afw/subregions_from_multipie_900
        published: [12.18, 16.03, 23.08, 23.50, 22.01, 22.22, 22.01, 20.30, 21.15, 20.51]
      - label: AFW from 7,000 of Multi-PIE
        experiment: afw/subregions_from_multipie_7000
        published: [10.90, 14.11, 20.09, 21.37, 22.86, 23.50, 25.00, 25.00, 23.93, 25.00]
      - label: Multi-PIE
        experiment: multipie/subregions
        published: [73.27, 91.04, 91.75, 91.03, 90.16, 85.22, 94.01, 93.08, 94.13, 93.83]
      - label: McGillFaces
        experiment: mcgill/subregions
        published: [53.08, 55.34, 53.34, 55.71, 53.69, 58.06, 59.24, 58.66, 58.57, 56.78]
      - label: Filtered McGillFaces
        experiment: mcgill_filtered/subregions
        published: [57.95, 62.37, 66.54, 67.55, 61.88, 69.38, 70.71, 69.80, 69.48, 68.04]
      - label: SFEW
        experiment: sfew/subregions
      - label: PaSC
        experiment: pasc/subregions
        published: [75.65, 81.05, 82.80, 75.51, 74.63, 77.32, 86.13, 86.42, 86.91, 85.41]
