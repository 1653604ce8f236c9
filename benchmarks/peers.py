"""The peers' single algorithms, each set up so that a call does the work alone."""

from collections.abc import Callable
from functools import partial
from typing import Any

import igl
import numpy as np
import open3d
from embreex import mesh_construction, rtcore, rtcore_scene
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkMultiBlockDataSet, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkMassProperties
from vtkmodules.vtkFiltersHybrid import vtkProcrustesAlignmentFilter

from blobs import Array, Mesh


def mesh_distances(a: Mesh, b: Mesh) -> dict[str, Callable[[], tuple[float, float]]]:
    """Ways to the Hausdorff and the mean distance, by name."""
    meshes = [(points, triangles.astype(np.int64)) for points, triangles in (a, b)]
    tensors = [
        (open3d.core.Tensor(points.astype(np.float32)), open3d.core.Tensor(triangles.astype(np.uint32)))
        for points, triangles in (a, b)
    ]

    def by_open3d(queries: Array, to: int) -> Any:
        scene = open3d.t.geometry.RaycastingScene(nthreads=1)
        scene.add_triangles(*tensors[to])
        tensor = open3d.core.Tensor.from_numpy(queries.astype(np.float32, order="C"))
        return scene.compute_distance(tensor, nthreads=1).numpy()

    def by_libigl(queries: Array, to: int) -> Any:
        return np.sqrt(igl.point_mesh_squared_distance(queries, *meshes[to])[0])

    def at_vertices(points: Array, triangles: Array) -> tuple[Array, Array]:
        return points, np.bincount(triangles.ravel(), igl.doublearea(points, triangles).repeat(3))

    def at_centres(points: Array, triangles: Array) -> tuple[Array, Array]:
        return igl.barycenter(points, triangles), igl.doublearea(points, triangles)

    def measure(query: Callable[..., Any], sample: Callable[..., Any]) -> tuple[float, float]:
        largest = mean = 0.0
        for own, mesh in enumerate(meshes):
            queries, areas = sample(*mesh)
            distances = query(queries, 1 - own)
            largest, mean = max(largest, distances.max()), mean + distances @ areas / areas.sum() / 2
        return largest, mean

    return {
        f"{library}, at {places}": partial(measure, query, sample)
        for library, query in [("Open3D", by_open3d), ("libigl", by_libigl)]
        for places, sample in [("vertices", at_vertices), ("centres", at_centres)]
    }


def normal_rays(target: Mesh, origins: Array, normals: Array) -> Callable[[], Array]:
    """How far along each normal the nearest hit lies, or NaN."""
    device = rtcore.EmbreeDevice()
    points, starts, ahead, behind = (
        all.astype(np.float32) for all in (target[0], origins, normals, -normals)
    )

    def cast() -> Array:
        scene = rtcore_scene.EmbreeScene(device)
        mesh_construction.TriangleMesh(scene, points, target[1])
        out, back = (scene.run(starts, directions, query="DISTANCE") for directions in (ahead, behind))
        nearest = np.where(out < back, out, -back)
        return np.where(np.abs(nearest) < 1e6, nearest, np.nan)

    return cast


def gram_pca(vectors: Array) -> tuple[Array, Array, Array]:
    """The mean, the variances and a row for each mode, largest first."""
    mean = vectors.mean(0)
    centred = vectors - mean
    values, scores = np.linalg.eigh(centred @ centred.T)
    # Centring leaves the least eigenvalue at zero.
    values, scores = values[:0:-1], scores[:, :0:-1]
    return mean, values / (len(vectors) - 1), (scores / np.sqrt(values)).T @ centred


class Filter:
    """A VTK filter that runs anew at each call."""

    def __init__(self, algorithm: Any, data: Any) -> None:
        self.algorithm = algorithm
        algorithm.SetInputData(data)

    def __call__(self) -> Any:
        self.algorithm.Modified()
        self.algorithm.Update()
        return self.algorithm.GetOutput()


class Procrustes(Filter):
    def __init__(self, sets: Array) -> None:
        cases = vtkMultiBlockDataSet()
        for at, coordinates in enumerate(sets):
            case, points = vtkPolyData(), vtkPoints()
            points.SetData(numpy_to_vtk(coordinates))
            case.SetPoints(points)
            cases.SetBlock(at, case)
        super().__init__(vtkProcrustesAlignmentFilter(), cases)
        self.algorithm.GetLandmarkTransform().SetModeToSimilarity()

    def aligned(self) -> Array:
        cases = self()
        blocks = map(cases.GetBlock, range(cases.GetNumberOfBlocks()))
        return np.concatenate([vtk_to_numpy(block.GetPoints().GetData()) for block in blocks])


class FlyingEdges(Filter):
    def __init__(self, voxels: Array, level: float) -> None:
        image = vtkImageData()
        image.SetDimensions(voxels.shape[::-1])
        image.GetPointData().SetScalars(numpy_to_vtk(voxels.ravel()))
        super().__init__(vtkFlyingEdges3D(), image)
        self.algorithm.SetValue(0, level)
        self.algorithm.ComputeNormalsOff()
        self.algorithm.ComputeGradientsOff()
        self.algorithm.ComputeScalarsOff()

    def volume(self) -> float:
        mass = vtkMassProperties()
        mass.SetInputData(self())
        return float(mass.GetVolume())
