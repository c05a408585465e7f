"""The datasets by name. Each one's defaults are those of its file in conf/dataset/."""

from pathlib import Path
from typing import Any

from nosepose.datamodules.base import NoseDataModule


class CSVDataModule(NoseDataModule):
    """A label table of your own."""

    config = "csv"

    def __init__(self, table: str | Path | None = None, **options: Any) -> None:
        options |= {"table": table} if table else {}
        super().__init__(**options)


class CorpusDataModule(CSVDataModule):
    """The shipped models' training data."""

    config = "corpus"


class SyntheticDataModule(NoseDataModule):
    """Rendered heads with exact poses, which need no download. `count=` says how many."""

    config = "synthetic"


class AFWDataModule(NoseDataModule):
    """AFW, split by photo as in the papers. It is downloaded if `root` lacks it."""

    config = "afw"


class Pointing04DataModule(NoseDataModule):
    """Pointing'04, whose people 11 to 15 are the test. It is downloaded if `root` lacks it."""

    config = "pointing04"


class AFLW2000DataModule(NoseDataModule):
    """AFLW2000, all of which is for testing."""

    config = "aflw2000"


class MultiPIEDataModule(NoseDataModule):
    """Multi-PIE. `train_faces=` and `test_faces=` draw the thesis's subsets."""

    config = "multipie"


class McGillDataModule(NoseDataModule):
    """McGillFaces."""

    config = "mcgill"


class McGillFilteredDataModule(NoseDataModule):
    """McGillFaces without the frames whose yaw label is inconsistent."""

    config = "mcgill_filtered"


class SFEWDataModule(NoseDataModule):
    """Static Facial Expressions in the Wild."""

    config = "sfew"


class PaSCDataModule(NoseDataModule):
    """The Point and Shoot Challenge's photos."""

    config = "pasc"


class IJBADataModule(NoseDataModule):
    """IJB-A."""

    config = "ijba"


class BIWIDataModule(NoseDataModule):
    """The BIWI Kinect head pose database."""

    config = "biwi"


class LP300WDataModule(NoseDataModule):
    """300W-LP, without the faces that it took from AFW."""

    config = "300wlp"


class VW300DataModule(NoseDataModule):
    """300-VW, one frame in `every=`."""

    config = "300vw"


class FAW3DDataModule(NoseDataModule):
    """The 3DFAW challenge's photos."""

    config = "3dfaw"
