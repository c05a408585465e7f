"""Opening the model that an evaluation's `checkpoint=` or `detector=` names."""

from nosepose.inference.runtime import Network
from nosepose.training.checkpoints import Checkpoint
from nosepose.training.restoring import open_model


def open_as(kind: str, name: str) -> tuple[Checkpoint, Network]:
    """`kind` is "pose model" or "detector", and says which of the two `shipped` means."""
    if (kind, name) == ("detector", "shipped"):
        name = "shipped_detector"
    checkpoint, network = open_model(name)
    checkpoint.description.require(kind, name)
    return checkpoint, network
