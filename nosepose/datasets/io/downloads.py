"""Downloading AFW and Pointing'04 from public copies at fixed commits.

Files are fetched one by one because GitHub's generated archives have no stable checksum.
"""

import logging
import lzma
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pooch
from filelock import AcquireReturnProxy, FileLock, Timeout
from rich.console import Console
from rich.progress import track

from nosepose.errors import InputError

GITHUB = "https://raw.githubusercontent.com"
RESOURCES = Path(__file__).parents[1] / "resources"
THREADS = 8
RETRIES = 3


@dataclass(frozen=True)
class Download:
    title: str
    terms: str
    marker: str
    """A pattern for a file that any copy of the dataset has, at any depth."""
    checksums: Path
    """The output of sha256sum for every file, compressed with xz."""
    urls: dict[str, str]
    """The address of the folder that holds the files with each suffix."""
    by_hand: str


DOWNLOADS = {
    "afw": Download(
        title="AFW (50 MB)",
        terms="The photos are from Flickr, belong to their owners and are for research use. Cite: "
        "X. Zhu and D. Ramanan, Face Detection, Pose Estimation, and Landmark Localization in the "
        "Wild, CVPR 2012.",
        marker="anno.mat",
        checksums=RESOURCES / "afw.sha256.xz",
        urls={
            ".jpg": f"{GITHUB}/RSinhoroto/AFWDataset"
            "/0e8e28763567659de8646a1ca4b36e57f0ac92a3/images",
            ".mat": f"{GITHUB}/the-house-of-black-and-white/morghulis"
            "/b05f5a64909361e59756e48e143b7756139067c0/test/afw/AFW_sample/testimages",
        },
        by_hand="the photos in images/ of github.com/RSinhoroto/AFWDataset and, beside them, "
        "test/afw/AFW_sample/testimages/anno.mat of "
        "github.com/the-house-of-black-and-white/morghulis",
    ),
    "pointing04": Download(
        title="Pointing'04 (29 MB)",
        terms="Copyright 2004 INRIA Rhône-Alpes. It may be used for any purpose if you cite: "
        "N. Gourier, D. Hall and J. L. Crowley, Estimating Face Orientation from Robust Detection "
        "of Salient Facial Features, Pointing 2004 (ICPR workshop).",
        marker="[Pp]erson*.[Jj][Pp][Gg]",
        checksums=RESOURCES / "pointing04.sha256.xz",
        urls=dict.fromkeys(
            (".jpg", ".txt"),
            f"{GITHUB}/ECSE415-FaceRecognition/FaceRecognition"
            "/4e3d223673cda35ec3a920fb284adedac6bf79b0/XCodeProject/FaceRec/HeadPoseImageDatabase",
        ),
        by_hand="the folder XCodeProject/FaceRec/HeadPoseImageDatabase of "
        "github.com/ECSE415-FaceRecognition/FaceRecognition",
    ),
}


def ensure(name: str, root: str | Path) -> None:
    """Download a dataset unless `root` has it. It appears there complete or not at all."""
    if name not in DOWNLOADS:
        raise InputError(f"{name!r} has no download; only {' and '.join(DOWNLOADS)} have one")
    download, root = DOWNLOADS[name], Path(root).expanduser().resolve()
    if any(root.rglob(download.marker)):
        return
    if root.is_file():
        raise InputError(f"{root}: a file is where the dataset's folder belongs; move it away")
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    try:
        root.parent.mkdir(parents=True, exist_ok=True)
        with _acquire(root, console):
            if any(root.rglob(download.marker)):
                return
            console.print(f"Downloading {download.title} to {root}.\n{download.terms}")
            partial = root.with_name(f".{root.name}.partial")
            _fetch(download, partial, console)
            # Readers search at any depth, so a folder that holds other files gets a subfolder.
            if root.is_dir() and not any(root.iterdir()):
                root.rmdir()
            partial.rename(root / name if root.exists() else root)
    except (OSError, ValueError) as error:  # requests raises OSErrors; a bad checksum, ValueError
        raise InputError(
            f"{root}: could not download {download.title}: {error}\n"
            f"Run the command again to resume, or copy into that folder {download.by_hand}."
        ) from error


def _acquire(root: Path, console: Console) -> AcquireReturnProxy:
    lock = FileLock(root.with_name(f".{root.name}.lock"))
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        console.print(f"Waiting for another job that is downloading to {root}.")
        return lock.acquire()


def _fetch(download: Download, folder: Path, console: Console) -> None:
    """Make `folder` hold exactly the listed files, keeping those that are already right."""
    with lzma.open(download.checksums, "rt") as lines:
        checksums = {name: checksum for checksum, name in map(str.split, lines)}
    urls = {name: f"{download.urls[Path(name).suffix]}/{quote(name)}" for name in checksums}
    files = pooch.Pooch(folder, "", checksums, urls, retry_if_failed=RETRIES)
    for subfolder in {(folder / name).parent for name in checksums}:
        subfolder.mkdir(parents=True, exist_ok=True)  # pooch's threads would race to make it
    for path in folder.rglob("tmp*"):  # pooch's scratch files, left by a killed job
        path.unlink()

    logger = pooch.get_logger()
    logger.addFilter(_is_warning)  # it would print a line for each file
    pool = ThreadPoolExecutor(THREADS)
    try:
        jobs = [pool.submit(files.fetch, name) for name in checksums]
        for job in track(as_completed(jobs), "Downloading", total=len(jobs), console=console):
            job.result()
    finally:
        pool.shutdown(cancel_futures=True)
        logger.removeFilter(_is_warning)


def _is_warning(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.WARNING
