title: Applications
tables:
  - kind: scores
    title: Tracking on 300-VW
    thesis: [Figure 4.1, Figure 4.2]
    metrics: [hit_rate, precision]
    heading: coefficient ≥ 0.5 / within 20 px
    notes: >-
      The thesis's text says only that the starting frame did not change the share within 20 px.
      Our tracker follows MDNet on a ResNet-18's features, and the shipped models choose its
      start. [results.md](results.md) has the same test on two public clips.
    rows:
      - {label: From the best frame, experiment: 300vw/tracking, split: mdnet_best, published: [79.65, null]}
      - {label: From the first frame, experiment: 300vw/tracking, split: mdnet_first, published: [75.36, null]}
    plots:
      - {caption: Tracking on 300-VW, experiment: 300vw/tracking, panels: [coefficient_curves, precision_curves]}

  - kind: scores
    title: 3D alignment on 3DFAW
    thesis: [Section 4.2, Figure 4.5]
    metrics: [gte_thesis_face_box]
    heading: GTE
    notes: >-
      In percent of the distance between the eyes, though the thesis says pixels. We use true
      nose boxes and the shipped pose model, where it uses detected boxes and its own classifiers.
      It does not say whether its figure is with a face box, though 3DFAW has them.
      The run's `plots/fits.png` is Figure 4.5. [results.md](results.md) has the same test on
      AFLW2000.
    rows:
      - {label: "Algorithm 4, with a face box", experiment: 3dfaw/alignment, published: [11.113]}
    plots:
      - {caption: Alignment on 3DFAW, experiment: 3dfaw/alignment, panels: [gte_curves]}
