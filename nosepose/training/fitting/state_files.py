"""Lightning's .ckpt files: written whole or not at all, and read without running code."""

import io
import zipfile
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from nosepose.files import replacing


def read_state(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        if any(member.compress_type for member in archive.infolist()) or archive.testzip():
            raise ValueError("not as torch wrote it")  # torch itself checks no checksum
    return torch.load(path, map_location="cpu", weights_only=True)


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own writes to the system's temporary folder and moves the file from there,
    which between two file systems is a copy over the last good checkpoint."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        content = io.BytesIO()  # torch would report a full disk as a fault in its archive
        torch.save(checkpoint, content)
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(content.getbuffer())


class RunCheckpoint(ModelCheckpoint):
    """Keeps last.ckpt, or with `monitor` best.ckpt, wherever the run's folder has moved."""

    def __init__(self, folder: Path, monitor: str | None = None) -> None:
        super().__init__(
            folder,
            "best" if monitor else "last",
            monitor,
            save_on_train_epoch_end=not monitor,  # the best is saved as it was validated
            enable_version_counter=False,
        )

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """With the stored paths, Lightning would forget the best score or delete other files."""
        own = self.format_checkpoint_name({})
        scores = {own: state_dict["kth_value"]} if state_dict["best_k_models"] else {}
        paths = {"best_model_path": own, "kth_best_model_path": own, "last_model_path": ""}
        super().load_state_dict(
            state_dict | paths | {"dirpath": self.dirpath, "best_k_models": scores}
        )

    def on_load_checkpoint(self, trainer: Any, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        """0.1.0 stored this state under the name of Lightning's class."""
        if "hyper_parameters" not in checkpoint:
            older = self.state_key.replace(type(self).__name__, ModelCheckpoint.__name__)
            self.load_state_dict(checkpoint["callbacks"][older])
