"""Lightning's .ckpt files: written whole or not at all, and read within the size of the file."""

import io
import math
import pickle
import pickletools
import zipfile
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import CheckpointIO

from nosepose.files import replacing

_MOST_ITEMS = 2_000_000


class RunStates(CheckpointIO):
    """Lightning's own writes to the system's temporary folder and moves the file from there,
    which between two file systems is a copy over the last good checkpoint."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        content = io.BytesIO()  # torch would report a full disk as a fault in its archive
        torch.save(checkpoint, content)
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(content.getbuffer())

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: bool | None = None
    ) -> dict[str, Any]:
        """The savers' paths become this folder's. With others, Lightning forgets the best score
        of a run that was moved, and deletes what it takes for their earlier files."""
        state, folder = read_state(Path(path)), Path(path).parent.resolve()
        for saver in state["callbacks"].values():
            own = str(folder / ("best.ckpt" if saver["monitor"] else "last.ckpt"))
            saver.update(
                dirpath=str(folder),
                best_model_path=own,
                kth_best_model_path=own,
                best_k_models={own: saver["kth_value"]} if saver["best_k_models"] else {},
                last_model_path="",
            )
        return state

    def remove_checkpoint(self, path: Any) -> None:
        """There is never one to remove, as each is replaced under its own name."""


def read_state(path: Path) -> dict[str, Any]:
    """`weights_only` runs no code, but lets a few bytes ask for any amount of memory."""
    size = path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if any(m.compress_type for m in members) or sum(m.file_size for m in members) > size:
            raise ValueError("the archive holds more than its size")
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} fails its checksum")
        (program,) = (archive.read(m) for m in members if m.filename.lower().endswith(".pkl"))
    _Rehearsal(program, size).check()
    return torch.load(path, map_location="cpu", weights_only=True)


class _Table(dict):
    """Stands in for the OrderedDict of a state_dict."""

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if list(attributes) != ["_metadata"]:
            raise ValueError("unknown attributes")
        self[None] = attributes


class _Tensor:
    def __init__(self, numbers: int) -> None:
        self.numbers = numbers

    def __setstate__(self, _: object) -> None:
        raise ValueError("a tensor is changed after it is made")


class _Rehearsal(pickle.Unpickler):
    """Unpickles plain values, and only counts the tensors."""

    def __init__(self, program: bytes, size: int) -> None:
        super().__init__(io.BytesIO(program))
        self.program, self.size, self.numbers = program, size, 0

    def check(self) -> None:
        for count, (step, argument, _) in enumerate(pickletools.genops(self.program)):
            slot = argument if step.name.endswith("PUT") else 0
            if step.proto > 2 or count > _MOST_ITEMS or not isinstance(slot, int) or slot > count:
                raise ValueError("not a pickle that torch writes")
        # Lists that hold one another many times over are small only until they are copied.
        waiting, items, numbers = [self.load()], 0, 0
        while waiting:
            value = waiting.pop()
            if isinstance(value, dict | list | tuple):
                waiting += [*value, *value.values()] if isinstance(value, dict) else value
                items += len(value)
            elif isinstance(value, _Tensor):
                numbers += value.numbers
            if items > _MOST_ITEMS or numbers > self.size:
                raise ValueError("it repeats its contents beyond the size of the file")

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return lambda: _Table()
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda _storage, _offset, shape, *_: self._count(shape)
        if module == "torch" and name.endswith("Storage"):
            return None
        raise ValueError(f"it holds a {module}.{name}")

    def persistent_load(self, _: Any) -> None:
        return None

    def _count(self, shape: tuple[int, ...]) -> _Tensor:
        if len(shape) > 8 or not all(isinstance(side, int) for side in shape):
            raise ValueError("impossible shape")
        tensor = _Tensor(math.prod(max(side, 1) for side in shape))
        self.numbers += tensor.numbers
        if self.numbers > self.size:
            raise ValueError("its tensors are larger than the file")
        return tensor
