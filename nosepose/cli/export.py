"""`nosepose export`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from nosepose.cli.extras import needing
from nosepose.cli.options import path_option
from nosepose.errors import InputError


def export(
    run: Annotated[str, typer.Argument(help="A run's folder, or a checkpoint.")],
    out: Annotated[
        Path | None, path_option("The .onnx file to write; a new model.onnx by default.")
    ] = None,
    int8: Annotated[
        Path | None,
        path_option("A label table of typical faces, on which to quantise for speed."),
    ] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Import and run the classes of your own that it names.")
    ] = False,
) -> None:
    """Write a trained network as ONNX, checked against PyTorch."""
    if out is None:
        out = Path("model.onnx")
        if os.path.lexists(out):
            raise InputError(f"{out}: exists; give --out another name, or this one to replace it")
    if out.suffix != ".onnx":
        raise InputError(f"--out {out}: the name must end in .onnx")
    with needing("train"):
        from nosepose.training.export import export as write_onnx

    difference = write_onnx(run, out, int8, trust)
    print(f"Wrote {out}; its outputs differ from PyTorch's by {difference:.1e}")
