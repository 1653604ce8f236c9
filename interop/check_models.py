"""Checks with h5py that shapefit's Scalismo files have Scalismo's layout, and the model's covariance."""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from common import shapefit

CORNERS = np.array([[0, 0, 0], [9, 0, 0], [0, 6, 0], [0, 0, 4]], float)
TRIANGLES = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]], np.int32)
ARRAYS = ["model/mean", "model/pcaBasis", "model/pcaVariance", "representer/points", "representer/cells"]


def own_covariance(path: Path) -> Any:
    with np.load(path) as model:
        basis = model["shape/basis"].reshape(-1, CORNERS.size)
    return basis.T @ basis


def covariance(file: Any) -> Any:
    basis = file["model/pcaBasis"][:]
    return basis * file["model/pcaVariance"][:] @ basis.T


def check_written_model(folder: Path) -> None:
    (folder / "cases").mkdir()
    for at, moves in enumerate(np.random.default_rng(3).normal(0, 0.3, (9, *CORNERS.shape))):
        lines = [f"v {x} {y} {z}" for x, y, z in CORNERS + moves] + [
            f"f {a} {b} {c}" for a, b, c in TRIANGLES + 1
        ]
        (folder / "cases" / f"{at}.obj").write_text("\n".join(lines))
    ours = folder / "ours.shapefit"
    shapefit("build", folder / "cases", "-o", ours, "--model", "pdm", "--align", "rigid")
    shapefit("convert", ours, folder / "ours.h5")
    shapefit("convert", ours, folder / "ours.h5.json")
    with h5py.File(folder / "ours.h5") as file, np.load(ours) as model:
        assert [file[f"version/{part}Version"][()] for part in ("major", "minor")] == [0, 9]
        assert file["representer"].attrs["datasetType"] == [b"POLYGON_MESH"]
        assert file["representer"].attrs["name"] == [b"itkStandardMeshRepresenter"]
        assert [file[name].dtype for name in ARRAYS] == 4 * [np.float32] + [np.int32]
        assert_array_equal(file["model/noiseVariance"], [0])
        assert {"builderName", "buildTime", "dataInfo", "parameters"} == set(file["modelinfo/modelBuilder-0"])
        assert_array_equal(file["representer/cells"], model["shape/cells"].T)
        assert_allclose(file["representer/points"], model["shape/mean"].T, atol=1e-5)
        assert_allclose(file["model/mean"], model["shape/mean"].ravel(), atol=1e-5)
        assert_allclose(covariance(file), own_covariance(ours), atol=1e-6)
        datasets = json.loads((folder / "ours.h5.json").read_text())["datasets"].values()
        values = {one["alias"][0]: one["value"] for one in datasets}
        for name in ARRAYS:
            assert_array_equal(np.array(values[f"/{name}"], file[name].dtype), file[name])


def check_read_models(folder: Path) -> None:
    """A compressed file in doubles, one below `/shape` as in the Basel face models, and one of version 0.8."""
    basis, variances = np.random.default_rng(4).normal(size=(CORNERS.size, 3)), np.array([0.5, 0.2, 0.01])
    reference = "# vtk DataFile Version 3.0\n\nASCII\nDATASET POLYDATA\nPOINTS 4 float\n"
    reference += " ".join(map(str, CORNERS.ravel())) + "\nPOLYGONS 4 16\n"
    reference += "".join(f"3 {a} {b} {c}\n" for a, b, c in TRIANGLES)
    for root, is_old in [("", False), ("shape/", False), ("", True)]:
        with h5py.File(folder / "theirs.h5", "w") as file:
            file[f"{root}model/mean"], file[f"{root}model/pcaVariance"] = CORNERS.ravel() + 1, variances
            stored = basis * np.sqrt(variances) if is_old else basis
            file.create_dataset(f"{root}model/pcaBasis", data=stored, compression="gzip")
            representer = file.create_group(f"{root}representer")
            if is_old:
                representer.attrs["name"] = np.bytes_("vtkPolyDataRepresenter")
                representer["reference"] = np.frombuffer(reference.encode(), np.int8)
            else:
                representer.attrs["datasetType"] = "POLYGON_MESH"
                representer["points"], representer["cells"] = CORNERS.T, TRIANGLES.T
        shapefit("convert", folder / "theirs.h5", folder / "theirs.shapefit")
        assert_allclose(own_covariance(folder / "theirs.shapefit"), basis * variances @ basis.T, atol=1e-9)
        with np.load(folder / "theirs.shapefit") as model:
            assert_array_equal(model["shape/mean"], CORNERS + 1)
            assert_array_equal(model["shape/cells"], TRIANGLES)


def check(folder: Path) -> None:
    check_written_model(folder)
    check_read_models(folder)
