"""One LightningDataModule for each dataset."""

from nosepose.datamodules.base import NoseDataModule
from nosepose.datamodules.named import (
    AFLW2000DataModule,
    AFWDataModule,
    BIWIDataModule,
    CorpusDataModule,
    CSVDataModule,
    FAW3DDataModule,
    IJBADataModule,
    LP300WDataModule,
    McGillDataModule,
    McGillFilteredDataModule,
    MultiPIEDataModule,
    PaSCDataModule,
    Pointing04DataModule,
    SFEWDataModule,
    SyntheticDataModule,
    VW300DataModule,
)

__all__ = [
    "AFLW2000DataModule",
    "AFWDataModule",
    "BIWIDataModule",
    "CSVDataModule",
    "CorpusDataModule",
    "FAW3DDataModule",
    "IJBADataModule",
    "LP300WDataModule",
    "McGillDataModule",
    "McGillFilteredDataModule",
    "MultiPIEDataModule",
    "NoseDataModule",
    "PaSCDataModule",
    "Pointing04DataModule",
    "SFEWDataModule",
    "SyntheticDataModule",
    "VW300DataModule",
]
