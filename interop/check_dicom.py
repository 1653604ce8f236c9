"""Checks that shapefit, pydicom, highdicom and rt-utils agree about DICOM's pixels and structures."""

import shutil
from pathlib import Path
from typing import Any

import highdicom
import numpy as np
import pydicom
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid
from pydicom.sr.codedict import codes
from rt_utils import RTStructBuilder

from common import converted, itk, placed, shapefit

SHAPE = (7, 36, 36)
NAMES = ["Ring", "Knob"]


def on_grid(values: Any) -> Any:
    """The pixels are square, since rt-utils swaps the spacings of rows and of columns."""
    image = placed(values)
    image.SetSpacing([0.8, 0.8, 2.5])
    return image


def write_series(folder: Path, values: Any, syntax: Any = uid.ExplicitVRLittleEndian) -> list[Any]:
    """An oblique CT, whose files' names are not in the order of its slices."""
    folder.mkdir()
    grid, study, series, frame = on_grid(values), uid.generate_uid(), uid.generate_uid(), uid.generate_uid()
    axes, slices = np.reshape(grid.GetDirection(), (3, 3)), []
    for at, pixels in enumerate(values):
        own: Any = pydicom.Dataset()
        own.SOPClassUID, own.Modality = uid.CTImageStorage, "CT"
        own.StudyInstanceUID, own.SeriesInstanceUID, own.FrameOfReferenceUID = study, series, frame
        own.PatientID, own.PatientName, own.PatientBirthDate, own.PatientSex = "1", "Test^Case", "", "O"
        own.StudyID, own.StudyDate, own.StudyTime, own.AccessionNumber = "1", "20200101", "120000", ""
        own.ReferringPhysicianName, own.InstanceNumber = "", at + 1
        own.ImagePositionPatient = [round(x, 6) for x in grid.TransformIndexToPhysicalPoint([0, 0, at])]
        own.ImageOrientationPatient = axes.T[:2].ravel().round(9).tolist()
        own.PixelSpacing, own.SliceThickness = list(grid.GetSpacing()[1::-1]), grid.GetSpacing()[2]
        own.set_pixel_data(pixels, "MONOCHROME2", 16)
        if syntax.is_compressed:
            own.compress(syntax)
        own.save_as(folder / f"{3 * at % len(values)}.dcm", enforce_file_format=True)
        slices.append(own)
    return slices


def structures() -> Any:
    """A ring and a knob, each with a last index of its own."""
    z, y, x = np.indices(SHAPE)
    around = np.hypot(y - 15.2, x - 14.6)
    ring = (around > 4) & (around < 7 + z) & (z > 0) & (z < 6)
    return np.stack([ring, (np.hypot(y - 30, x - 30) < 3.3) & (abs(z - 3) < 2)], -1)


def from_seg(path: Path, slices: list[Any]) -> Any:
    seg = highdicom.seg.segread(path)
    masks = seg.get_pixels_by_source_instance(
        [own.SOPInstanceUID for own in slices], assert_missing_frames_are_empty=True
    )
    return masks > 0


def from_structure_set(path: Path, series: Path) -> Any:
    file = RTStructBuilder.create_from(str(series), str(path))
    masks = [file.get_roi_mask_by_name(name) for name in file.get_roi_names()]
    return np.stack(masks, -1).transpose(2, 0, 1, 3)


def check_written_structures(folder: Path, slices: list[Any]) -> None:
    expected = structures()
    itk.WriteImage(on_grid((expected @ [1, 2]).astype(np.uint8)), folder / "labels.nrrd")
    for name in ("ours.seg.dcm", "ours.rtstruct.dcm"):
        shapefit("convert", folder / "labels.nrrd", folder / name, "--like", folder / "ct")
        written = pydicom.dcmread(folder / name)
        for shared in ("PatientID", "StudyInstanceUID", "FrameOfReferenceUID"):
            assert written[shared].value == slices[0][shared].value, shared
    assert_array_equal(from_seg(folder / "ours.seg.dcm", slices), expected)
    assert_array_equal(from_structure_set(folder / "ours.rtstruct.dcm", folder / "ct"), expected)


def check_read_structures(folder: Path, slices: list[Any]) -> None:
    """Theirs overlap."""
    masks = structures()
    masks[3, 15:30, 20, 1] = True
    masks[3, 15:30, 21, 1] = True
    tissue = codes.SCT.Tissue
    segments = [
        highdicom.seg.SegmentDescription(at + 1, name, tissue, tissue, "MANUAL")
        for at, name in enumerate(NAMES)
    ]
    identity: Any = [uid.generate_uid(), 2, uid.generate_uid(), 1, "peer", "peer", "1", "1"]
    for kind in ("BINARY", "FRACTIONAL"):
        seg = highdicom.seg.Segmentation(slices, masks.astype(np.uint8), kind, segments, *identity)
        seg.save_as(folder / f"{kind}.dcm")
    drawn = RTStructBuilder.create_new(str(folder / "ct"))
    for at, name in enumerate(NAMES):
        drawn.add_roi(masks[..., at].transpose(1, 2, 0), name=name)
    drawn.ds.save_as(folder / "RS.dcm")
    for file in ("BINARY.dcm", "FRACTIONAL.dcm", "RS.dcm"):
        shutil.copytree(folder / "ct", folder / f"{file}.export")
        shutil.copy(folder / file, folder / f"{file}.export")
        for at, name in enumerate(NAMES):
            ours = converted(folder / f"{file}.export", "--label", name)
            assert_array_equal(itk.GetArrayFromImage(ours) > 0, masks[..., at], err_msg=f"{file}, {name}")


def check_compressions(folder: Path) -> None:
    values = np.random.default_rng(2).integers(-1024, 3000, SHAPE).astype(np.int16)
    for syntax in (uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless):
        write_series(folder / syntax.keyword, values, syntax)
        ours = converted(folder / syntax.keyword)
        assert_array_equal(itk.GetArrayFromImage(ours), values, err_msg=syntax.name)
        assert_allclose(ours.GetDirection(), placed(values).GetDirection(), atol=1e-5)


def check(folder: Path) -> None:
    slices = write_series(folder / "ct", np.zeros(SHAPE, np.int16))
    check_written_structures(folder, slices)
    check_read_structures(folder, slices)
    check_compressions(folder)
