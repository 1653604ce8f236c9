"""Checks the files that are only read: VTK's images and grids, FreeSurfer's and GIFTI, and the odder TIFFs."""

import itertools
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from vtkmodules import vtkIOLegacy, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersSources import vtkCellTypeSource

from common import assert_same_image, converted, itk, placed, read_mesh, shapefit, triangles

NOISE = np.random.default_rng(5).integers(0, 200, (5, 20, 24)).astype(np.int16)
RAS = np.array([-1, -1, 1])
freesurfer: Any = nibabel.freesurfer
gifti: Any = nibabel.gifti


def write_with(writer: Any, data: Any, path: Path, mode: int) -> Path:
    (writer.SetFileType if path.suffix == ".vtk" else writer.SetDataMode)(mode)
    writer.SetInputData(data)
    writer.SetFileName(str(path))
    writer.Write()
    return path


def corners_of(path: Path) -> Any:
    shapefit("convert", path, path.with_name("ours.vtk"))
    return triangles(read_mesh(path.with_name("ours.vtk"))).reshape(-1, 3, 3)


def check_vtk_images(folder: Path) -> None:
    expected, image = placed(NOISE), vtkImageData()
    image.SetExtent(2, 25, 0, 19, 0, 4)
    image.SetSpacing(expected.GetSpacing())
    image.SetOrigin(expected.TransformIndexToPhysicalPoint([-2, 0, 0]))
    image.SetDirectionMatrix(expected.GetDirection())
    image.GetPointData().SetScalars(numpy_to_vtk(NOISE.ravel()))  # type: ignore[no-untyped-call, unused-ignore]
    for mode in (0, 1, 2):
        shapefit(
            "convert",
            write_with(vtkIOXML.vtkXMLImageDataWriter(), image, folder / "a.vti", mode),
            folder / "ours.mha",
        )
        assert_same_image(folder / "ours.mha", expected)
    expected.SetDirection(np.eye(3).ravel())
    itk.WriteImage(expected, folder / "a.vtk")
    shapefit("convert", folder / "a.vtk", folder / "ours.mha")
    assert_same_image(folder / "ours.mha", expected)


def check_vtk_grids(folder: Path) -> None:
    """Blocks of 2 × 3 × 4 of each kind of solid cell, of which only the outer faces are kept."""
    files: Any = [
        (vtkIOXML.vtkXMLUnstructuredGridWriter, "a.vtu"),
        (vtkIOLegacy.vtkUnstructuredGridWriter, "a.vtk"),
    ]
    for kind, (writer, name) in itertools.product([10, 12, 13, 14, 24, 25], files):
        source = vtkCellTypeSource()
        source.SetCellType(kind)
        source.SetBlocksDimensions(2, 3, 4)
        source.Update()
        corners = corners_of(write_with(writer(), source.GetOutput(), folder / name, 2))
        sides = corners[:, 1:] - corners[:, :1]
        assert_allclose(np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).sum() / 2, 52)
        assert_allclose(abs(np.linalg.det(corners).sum()) / 6, 24, err_msg=f"{name}, cells of type {kind}")


def check_freesurfer(folder: Path) -> None:
    itk.WriteImage(placed(NOISE), folder / "a.nii")
    scan: Any = nibabel.load(folder / "a.nii")
    volume = freesurfer.MGHImage(NOISE.T, scan.affine)
    volume.to_filename(folder / "a.mgz")
    shapefit("convert", folder / "a.mgz", folder / "ours.mha")
    assert_same_image(folder / "ours.mha", placed(NOISE))

    header, faces = volume.header, np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]], np.int32)
    points = np.array([[1, 2, 3], [9, 0, 0], [0, 6, 0], [0, 0, 8]], np.float32)
    about = {"head": [2, 0, 20], "valid": "1", "filename": "a.mgz", "volume": NOISE.T.shape}
    about |= {"voxelsize": header["delta"], "cras": header["Pxyz_c"]}
    about |= dict(zip(["xras", "yras", "zras"], header["Mdc"], strict=True))
    freesurfer.write_geometry(folder / "lh.pial", points, faces, volume_info=about)
    to_scanner = header.get_vox2ras() @ np.linalg.inv(header.get_vox2ras_tkr())
    in_scanner = points @ to_scanner[:3, :3].T + to_scanner[:3, 3]
    assert_allclose(corners_of(folder / "lh.pial"), (in_scanner * RAS)[faces], atol=1e-3)
    for encoding in ("ASCII", "B64BIN", "B64GZ"):
        arrays = [
            gifti.GiftiDataArray(values, intent, encoding=encoding)
            for values, intent in [(points, "pointset"), (faces, "triangle")]
        ]
        gifti.GiftiImage(darrays=arrays).to_filename(folder / "a.surf.gii")
        assert_allclose(corners_of(folder / "a.surf.gii"), (points * RAS)[faces])


def check_tiffs(folder: Path) -> None:
    kinds: list[Any] = [
        {"volumetric": True},
        {"volumetric": True, "tile": (2, 16, 16), "compression": "zlib", "byteorder": ">"},
        {"imagej": True, "truncate": True, "byteorder": ">"},
    ]
    for options in kinds:
        tifffile.imwrite(folder / "a.tif", NOISE.astype(np.uint16), **options)
        assert_array_equal(itk.GetArrayFromImage(converted(folder / "a.tif")), NOISE, err_msg=str(options))
    for compression in ("tiff_ccitt", "group3", "group4"):
        Image.fromarray(NOISE[0] > 150).save(folder / "a.tif", compression=compression)
        assert_array_equal(
            itk.GetArrayFromImage(converted(folder / "a.tif")), NOISE[0] > 150, err_msg=compression
        )


def check(folder: Path) -> None:
    check_vtk_images(folder)
    check_vtk_grids(folder)
    check_freesurfer(folder)
    check_tiffs(folder)
