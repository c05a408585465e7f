"""The tracker on labelled and rendered clips."""
