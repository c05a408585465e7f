title: Detection
tables:
  - kind: scores
    title: Finding noses
    thesis: [Table 3.16, Figure 3.22]
    metrics: [hit_rate, false_rate]
    heading: hit / false
    notes: >-
      The thesis counts all detections of a default Faster R-CNN, and does not define false ones.
      Ours is torchvision's on a ResNet-18, trained on mosaics (500 steps on AFW and Pointing'04;
      [longer](results.md#the-research-kits-defaults) on our corpus), with a threshold from
      validation faces. AFW's photos are scaled to 640 px and have unlabelled faces. The shipped
      detector trained on none of these datasets.
    rows:
      - {label: AFW, experiment: afw/faster_rcnn, published: [51.19, 79.18]}
      - {label: "AFW, shipped detector", experiment: afw/shipped_detector}
      - {label: Pointing'04, experiment: pointing04/faster_rcnn, published: [99.89, 29.38]}
      - {label: "Pointing'04, shipped detector", experiment: pointing04/shipped_detector}
      - {label: Multi-PIE, experiment: multipie/faster_rcnn, published: [99.66, 15.52]}
      - {label: McGillFaces, experiment: mcgill/faster_rcnn, published: [97.21, 22.56]}
      - {label: SFEW, experiment: sfew/faster_rcnn, published: [90.86, 14.21]}
      - {label: PaSC, experiment: pasc/faster_rcnn, published: [82.89, 92.51]}
      - {label: "PaSC, inside the face", experiment: pasc/faster_rcnn_in_face, published: [73.66, 47.97]}
    plots:
      - {caption: Faster R-CNN on AFW, experiment: afw/faster_rcnn, panels: &curve [detection_curve]}
      - {caption: Faster R-CNN on Pointing'04, experiment: pointing04/faster_rcnn, panels: *curve}
      - {caption: Faster R-CNN on Multi-PIE, experiment: multipie/faster_rcnn, panels: *curve}
      - {caption: Faster R-CNN on McGillFaces, experiment: mcgill/faster_rcnn, panels: *curve}
      - {caption: Faster R-CNN on SFEW, experiment: sfew/faster_rcnn, panels: *curve}
      - {caption: Faster R-CNN on PaSC, experiment: pasc/faster_rcnn, panels: *curve}
      - {caption: Faster R-CNN inside PaSC's faces, experiment: pasc/faster_rcnn_in_face, panels: *curve}

  - kind: scores
    title: Yaw from detected boxes
    thesis: [Table 3.17]
    notes: >-
      The SVM on Faster R-CNN's boxes, unless the row says shipped, for faces new to both models.
      For Pointing'04's true boxes the thesis prints its pitch figures (yaw is 61.36 / 95.69); its
      detected ones may be for either axis.
    rows:
      - {label: "AFW, true boxes", experiment: afw/detected}
      - {label: "AFW, detected", experiment: afw/detected, split: test_detected}
      - {label: "AFW, shipped, true boxes", experiment: afw/shipped_detected}
      - {label: "AFW, shipped, detected", experiment: afw/shipped_detected, split: test_detected}
      - {label: "AFW from Multi-PIE, true boxes", experiment: afw/detected_from_multipie, published: [25.00, 70.09]}
      - {label: "AFW from Multi-PIE, detected", experiment: afw/detected_from_multipie, split: test_detected, published: [7.14, 31.55]}
      - {label: "Pointing'04, true boxes", experiment: pointing04/detected, published: [58.49, 94.50]}
      - {label: "Pointing'04, detected", experiment: pointing04/detected, split: test_detected, published: [45.53, 83.96]}
      - {label: "Pointing'04, shipped, true boxes", experiment: pointing04/shipped_detected}
      - {label: "Pointing'04, shipped, detected", experiment: pointing04/shipped_detected, split: test_detected}
      - {label: "Multi-PIE, true boxes", experiment: multipie/detected, published: [94.13, 99.31]}
      - {label: "Multi-PIE, detected", experiment: multipie/detected, split: test_detected, published: [76.67, 97.13]}
      - {label: "Filtered McGillFaces, true boxes", experiment: mcgill_filtered/detected, published: [70.71, 92.68]}
      - {label: "Filtered McGillFaces, detected", experiment: mcgill_filtered/detected, split: test_detected, published: [55.08, 82.98]}
      - {label: "SFEW, true boxes", experiment: sfew/detected, published: [83.60, null]}
      - {label: "SFEW, detected", experiment: sfew/detected, split: test_detected, published: [66.67, null]}
      - {label: "PaSC, true boxes", experiment: pasc/detected, published: [86.91, null]}
      - {label: "PaSC, detected inside the face", experiment: pasc/detected, split: test_detected, published: [75.65, null]}
