import locale
from pathlib import Path

import pytest
import SimpleITK as sitk
from organs import CASES, outline, scan

import shapefit


@pytest.fixture(autouse=True)
def _keep_locale():
    """SimpleITK's DICOM writer leaves the C locale behind, in which Python reads text as ASCII."""
    before = locale.setlocale(locale.LC_CTYPE)
    yield
    locale.setlocale(locale.LC_CTYPE, before)


@pytest.fixture(scope="session")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A data set of images/ and labels/."""
    folder = tmp_path_factory.mktemp("organs")
    for case in range(CASES):
        for kind, image in zip(("labels", "images"), scan(case), strict=True):
            (folder / kind).mkdir(exist_ok=True)
            sitk.WriteImage(image, folder / kind / f"{case}.nii.gz")
    return folder


@pytest.fixture(scope="session")
def model(folder: Path) -> shapefit.Model:
    return shapefit.build(folder, "ddm", points=200, appearance="profile")


@pytest.fixture(scope="session")
def flat() -> shapefit.Model:
    return shapefit.build([outline(case) for case in range(CASES)], "ddm", points=50)
