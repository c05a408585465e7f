# The shipped models' training data; docs/model-card.md describes it.
defaults:
  - csv
  - _self_

_target_: nosepose.datamodules.CorpusDataModule
name: corpus
table: ${oc.env:NOSEPOSE_DATA,data}/corpus/noses.csv
negatives: ${oc.env:NOSEPOSE_DATA,data}/no_people
model_labelled: poses and nose boxes
steps: 20000
