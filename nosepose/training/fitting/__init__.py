"""Running a Trainer for one stage."""
