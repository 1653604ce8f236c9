"""Checks that shapefit and other programs agree about each other's files.

Usage: python interop/check.py PATH_TO_SHAPEFIT
"""

import itertools
import tempfile
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from vtkmodules import vtkIOLegacy, vtkIOXML
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkStringArray
from vtkmodules.vtkFiltersCore import vtkMassProperties, vtkPolyDataNormals, vtkStripper

import check_dicom
import check_models
import check_volumes
from common import MESH_READERS, assert_same_image, itk, placed, read_mesh, shapefit, triangles


def assert_same_in_nibabel(path: Path, expected: Any) -> None:
    image: Any = nibabel.load(path)
    assert_array_equal(np.asanyarray(image.dataobj).T, itk.GetArrayFromImage(expected))
    index = [3, 2, 1][: expected.GetDimension()]
    for to_ras in (image.get_sform(), image.get_qform()):
        position = (to_ras[:3, : len(index)] @ index + to_ras[:3, 3]) * [-1, -1, 1]
        assert_allclose(position[: len(index)], expected.TransformIndexToPhysicalPoint(index), atol=1e-4)


def check_written_images(folder: Path) -> None:
    for shape, kind, handedness in [
        ((4, 5, 6), np.int16, 1.0),
        ((4, 5, 6), np.float32, -1.0),
        ((4, 5, 6), np.uint32, 1.0),
        ((1, 5, 6), np.float64, 1.0),
        ((5, 6), np.uint8, 1.0),
        ((5, 6), np.uint16, -1.0),
    ]:
        image = placed(np.random.default_rng(0).uniform(0, 255, shape).astype(kind), handedness)
        itk.WriteImage(image, folder / "theirs.nrrd")
        for extension in ("nii", "nii.gz", "nrrd", "nhdr", "mha", "mhd"):
            ours = folder / f"ours.{extension}"
            shapefit("convert", folder / "theirs.nrrd", ours)
            assert_same_image(ours, image)
            if extension.startswith("nii"):
                assert_same_in_nibabel(ours, image)
        if len(shape) == 2:
            shapefit("convert", folder / "theirs.nrrd", folder / "ours.png")
            assert_same_image(folder / "ours.png", itk.GetImageFromArray(itk.GetArrayFromImage(image)))


def check_read_images(folder: Path) -> None:
    noise = np.random.default_rng(1).integers(0, 60000, (4, 16, 24))
    volume, picture = placed(noise.astype(np.uint16)), itk.GetImageFromArray(noise[0].astype(np.uint8))
    for image, name, compressor in [
        *((volume, f"volume.{extension}", "") for extension in ("hdr", "nii.gz", "nhdr", "mhd", "dcm")),
        (volume, "lossless.dcm", "JPEG"),
        (picture, "picture.bmp", ""),
        (picture, "picture.png", ""),
        *((picture, "picture.tif", compressor) for compressor in ("LZW", "Deflate", "PackBits")),
    ]:
        is_compressed = bool(compressor) or not name.endswith("dcm")
        itk.WriteImage(image, folder / name, useCompression=is_compressed, compressor=compressor)
        shapefit("convert", folder / name, folder / "ours.mha")
        assert_same_image(folder / "ours.mha", image)


def check_written_meshes(folder: Path) -> Any:
    """Returns the mesh."""
    mask = placed((np.linalg.norm(np.indices((20, 20, 20)) - 9.3, axis=0) < 8).astype(np.uint8) * 5, -1.0)
    itk.WriteImage(mask, folder / "mask.nii.gz")
    labels = itk.LabelShapeStatisticsImageFilter()
    labels.Execute(mask)
    shapefit("convert", folder / "mask.nii.gz", folder / "parts.vtk", "--parts")
    mesh = read_mesh(folder / "parts.vtk")
    assert_array_equal(vtk_to_numpy(mesh.GetPointData().GetArray("label")), 5)
    assert_allclose(triangles(mesh).mean(axis=0), labels.GetCentroid(5), atol=0.3)
    for extension in MESH_READERS:
        ours = folder / f"ours.{extension}"
        shapefit("convert", folder / "mask.nii.gz", ours)
        assert_allclose(triangles(read_mesh(ours)), triangles(mesh), atol=1e-4, err_msg=extension)
        mass = vtkMassProperties()
        mass.SetInputData(read_mesh(ours))
        assert_allclose(mass.GetVolume(), labels.GetPhysicalSize(5), rtol=0.02)
        shapefit("convert", ours, folder / "back.nii.gz", "--like", folder / "mask.nii.gz")
        assert_same_image(folder / "back.nii.gz", mask // 5)
    return mesh


def check_read_meshes(folder: Path, mesh: Any) -> None:
    """VTK writes strips with normals and labels, marked RAS as Slicer marks them."""
    normals, stripper, space = vtkPolyDataNormals(), vtkStripper(), vtkStringArray()
    normals.SplittingOff()
    normals.SetInputData(mesh)
    stripper.SetInputConnection(normals.GetOutputPort())
    stripper.Update()
    space.SetName("SPACE")
    space.InsertNextValue("RAS")
    stripper.GetOutput().GetFieldData().AddArray(space)
    legacy = itertools.product(["vtk"], ["SetFileType"], [1, 2], ["SetFileVersion"], [42, 51])
    xml = itertools.product(["vtp"], ["SetDataMode"], [0, 1, 2], ["SetCompressorType"], [0, 1])
    for extension, storage, stored, variant, varied in [*legacy, *xml]:
        writer: Any = (
            vtkIOLegacy.vtkPolyDataWriter() if extension == "vtk" else vtkIOXML.vtkXMLPolyDataWriter()
        )
        getattr(writer, storage)(stored)
        getattr(writer, variant)(varied)
        writer.SetInputData(stripper.GetOutput())
        writer.SetFileName(str(folder / f"theirs.{extension}"))
        writer.Write()
        shapefit("convert", folder / f"theirs.{extension}", folder / "ours.vtk")
        ours = read_mesh(folder / "ours.vtk")
        points = [vtk_to_numpy(each.GetPoints().GetData()) for each in (ours, mesh)]
        assert_allclose(points[0] * [-1, -1, 1], points[1], atol=1e-3)
        volumes = [np.linalg.det(triangles(each).reshape(-1, 3, 3)).sum() for each in (ours, mesh)]
        assert_allclose(volumes[0], volumes[1], rtol=1e-4)
        assert_array_equal(vtk_to_numpy(ours.GetPointData().GetArray("label")), 5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        check_written_images(Path(name))
        check_read_images(Path(name))
        check_read_meshes(Path(name), check_written_meshes(Path(name)))
    for module in (check_volumes, check_dicom, check_models):
        with tempfile.TemporaryDirectory() as name:
            module.check(Path(name))
    print("SimpleITK, nibabel, VTK, tifffile, pydicom, highdicom, rt-utils and h5py agree with shapefit.")
