# @package _global_
# The MDNet-style tracker from the best frame and from the first (thesis, Figures 4.1 and 4.2).
defaults:
  - override /task: tracking

clips: ${oc.env:NOSEPOSE_DATA,data}/300vw
trackers: [mdnet]
checkpoint: shipped
detector: shipped_detector
