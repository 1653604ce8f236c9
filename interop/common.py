"""The command under test, and what the checks share."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from vtkmodules import vtkIOGeometry, vtkIOLegacy, vtkIOPLY
from vtkmodules.util.numpy_support import vtk_to_numpy

SHAPEFIT = Path(sys.argv[1]).resolve()
MESH_READERS: dict[str, Any] = {
    "ply": vtkIOPLY.vtkPLYReader,
    "stl": vtkIOGeometry.vtkSTLReader,
    "obj": vtkIOGeometry.vtkOBJReader,
    "vtk": vtkIOLegacy.vtkPolyDataReader,
}
itk: Any = sitk


def shapefit(*arguments: str | Path) -> Any:
    printed = subprocess.run([SHAPEFIT, *arguments, "--json", "-q"], check=True, stdout=subprocess.PIPE)
    return json.loads(printed.stdout)


def placed(values: Any, handedness: float = 1.0) -> Any:
    """An oblique image with unequal voxels, away from the origin."""
    image, axes = itk.GetImageFromArray(values), values.ndim
    turn = np.linalg.qr(np.random.default_rng(axes).normal(size=(axes, axes)))[0]
    turn[:, -1] *= handedness * np.sign(np.linalg.det(turn))
    image.SetDirection(turn.ravel())
    image.SetSpacing([0.8, 1.1, 2.5][:axes])
    image.SetOrigin([-12.5, 30.25, 7.0][:axes])
    return image


def assert_same_image(path: Path, expected: Any) -> None:
    image = itk.ReadImage(path)
    assert_array_equal(itk.GetArrayFromImage(image), itk.GetArrayFromImage(expected), err_msg=path.name)
    for part in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert_allclose(getattr(image, part)(), getattr(expected, part)(), atol=1e-4, err_msg=path.name)


def read_mesh(path: Path) -> Any:
    reader = MESH_READERS[path.suffix[1:]]()
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


def triangles(mesh: Any) -> Any:
    return vtk_to_numpy(mesh.GetPoints().GetData())[vtk_to_numpy(mesh.GetPolys().GetConnectivityArray())]


def converted(path: Path, *options: str) -> Any:
    """The image that shapefit reads from a file or a folder."""
    shapefit("convert", path, path.with_name("ours.mha"), *options)
    return itk.ReadImage(path.with_name("ours.mha"))
