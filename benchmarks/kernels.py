"""Single algorithms beside their peers. Each docstring is its table's title and method."""

from collections.abc import Iterator
from functools import partial

import edt
import igl
import numpy as np
import SimpleITK as sitk
from scipy.linalg import orthogonal_procrustes
from scipy.ndimage import find_objects

import blobs
import files
import peers
from blobs import Blob
from files import label
from jobs import Bench, Job
from report import Row, beside, within
from timing import calling


def distance_transform(bench: Bench) -> Iterator[Row]:
    """Distance transform.

    `distance_transform` beside `edt.edt` on the inverted mask, and `signed_distance` beside `edt.sdf`. Unequal
    sides mean anisotropic voxels. shapefit's signed distance ends at the boundary, half a voxel before edt's,
    which the check allows for.
    """
    for shape in bench.sizes((16, 24, 32), (64, 64, 64), (128, 320, 400), (512, 512, 512)):
        mask, spacing = blobs.mask(0, shape), blobs.spacing(shape)
        peer = partial(edt.edt, mask == 0, anisotropy=spacing, parallel=1)
        job = Job("distance_transform", [mask], spacing=spacing)
        found, (ours, theirs) = bench.race(job, calling(peer), dtype=np.float32)
        check = within("largest, mm", np.abs(found - peer().ravel()).max(), 1e-3)
        yield beside(label(shape), "edt", ours, theirs, 2, check)

    for shape in bench.sizes((16, 24, 32), (64, 64, 64), (128, 320, 400)):
        mask, spacing = blobs.mask(0, shape), blobs.spacing(shape)
        peer = partial(edt.sdf, mask != 0, anisotropy=spacing, parallel=1)
        job = Job("signed_distance", [mask], spacing=spacing)
        found, (ours, theirs) = bench.race(job, calling(peer), dtype=np.float32)
        difference = found + np.sign(found) * min(spacing) / 2 + peer().ravel()
        check = within("largest, mm", np.abs(difference).max(), 1e-3)
        yield beside(f"{label(shape)}, signed", "edt", ours, theirs, 2, check)


def mesh_distances(bench: Bench) -> Iterator[Row]:
    """Hausdorff and mean distance between meshes.

    `distances`, both ways, with the trees' build. Open3D's `RaycastingScene` and libigl are each tried with a
    query at every vertex and at every triangle's centre, weighted by area, and the peer is the fastest of the
    four that agree within 1%. Its Hausdorff distance is the largest of those queries. shapefit's is
    that of the continuous surfaces, and it also finds the 95th percentile.
    """
    for points in bench.sizes(1000, 1000, 20_000):
        a, b = Blob(0).mesh(points), Blob(1).mesh(points)
        ways = peers.mesh_distances(a, b)
        found, (ours, *costs) = bench.race(Job("distances", [*a, *b]), *map(calling, ways.values()))
        errors = {name: np.abs(np.divide(way(), found) - 1) for name, way in ways.items()}
        _, theirs, name = min((errors[name].max() > 0.01, cost, name) for name, cost in zip(ways, costs))
        checks = within("Hausdorff, %", 100 * errors[name][0], 1), within("mean, %", 100 * errors[name][1], 1)
        yield beside(f"{points:,} points", name, ours, theirs, 2, *checks)


def mask_distances(bench: Bench) -> Iterator[Row]:
    """Hausdorff and mean distance between masks.

    `measure` on two arrays, with its cleaning, contouring and Dice, beside `HausdorffDistanceImageFilter`. Both
    get the masks cropped to the box around the two, which helps the peer most. The peer measures between voxel
    centres, and its mean is over the volume, so only the Hausdorff distances can be compared.
    """
    for side in bench.sizes(32, 64, 256):
        whole = [blobs.mask(seed, (side,) * 3) for seed in range(2)]
        masks = [np.pad(mask[find_objects(whole[0] | whole[1])[0]], 1) for mask in whole]
        hausdorff = sitk.HausdorffDistanceImageFilter()
        peer = partial(hausdorff.Execute, *map(sitk.GetImageFromArray, masks))
        [found], (ours, theirs) = bench.race(Job("measure", masks), calling(peer))
        check = within("Hausdorff, voxels", abs(found - hausdorff.GetHausdorffDistance()), 1)
        yield beside(f"{label(masks[0].shape)} of {side}³", "SimpleITK", ours, theirs, 2, check)


def procrustes(bench: Bench) -> Iterator[Row]:
    """Generalised Procrustes.

    `procrustes_mean`, and each case's `procrustes_pose` applied, beside `vtkProcrustesAlignmentFilter`, both by
    similarities. The aligned cases are compared after one common similarity, relative to their size.
    """
    for cases, points in bench.sizes((10, 30), (20, 64), (5000, 64), (200, 20_000)):
        sets = blobs.specimens(cases, points)
        peer = peers.Procrustes(sets)
        found, (ours, theirs) = bench.race(Job("procrustes", [sets]), calling(peer))
        a, b = (all - all.mean(0) for all in (found.reshape(-1, 3), peer.aligned()))
        a, b = a / np.linalg.norm(a), b / np.linalg.norm(b)
        difference = float(np.linalg.norm(a @ orthogonal_procrustes(a, b)[0] - b))
        check = within("root mean square", difference, 1e-4)
        yield beside(f"{cases:,} cases of {points:,} points", "VTK", ours, theirs, 2, check)


def rays(bench: Bench) -> Iterator[Row]:
    """Normal rays.

    `Bvh::new` on one blob, and `Bvh::cast` along each normal of another, beside Embree as
    `ddm_pipeline.py` calls it, but with its device made beforehand. Both seek the nearest hit, ahead or behind.
    shapefit passes over triangles that face the other way, so a few rays may differ.
    """
    for points in bench.sizes(500, 1000, 20_000):
        target, (origins, triangles) = Blob(0).mesh(points), Blob(1).mesh(points)
        normals = np.ascontiguousarray(igl.per_vertex_normals(origins, triangles))
        peer = peers.normal_rays(target, origins, normals)
        found, (ours, theirs) = bench.race(Job("rays", [*target, origins, normals]), calling(peer))
        differing = ~np.isclose(found, peer(), rtol=0, atol=1e-3, equal_nan=True)
        check = within("rays over 0.001 mm apart, %", 100 * differing.mean(), 1)
        yield beside(f"{points:,} points and rays", "Embree", ours, theirs, 2, check)


def isosurface(bench: Bench) -> Iterator[Row]:
    """Iso-surface.

    `contour_mask` on bytes and `isosurface` on floats, beside `vtkFlyingEdges3D` with normals, gradients and
    scalars off.
    """
    for side in bench.sizes(32, 64, 512):
        field = Blob(0).field((side,) * 3)
        mask = (field < 0).view(np.uint8)
        for call, about, voxels, level in [
            ("contour_mask", "mask", mask, 0.5),
            ("isosurface", "field", field, 0),
        ]:
            peer = peers.FlyingEdges(voxels, level)
            (points, volume), (ours, theirs) = bench.race(Job(call, [voxels]), calling(peer))
            counts = within("vertices", abs(points - peer().GetNumberOfPoints()), 0)
            volumes = within("volume, %", 100 * abs(volume / peer.volume() - 1), 0.5)
            yield beside(f"a {about} of {side}³", "VTK", ours, theirs, 1, counts, volumes)


def pca(bench: Bench) -> Iterator[Row]:
    """PCA.

    `Pca::new` beside NumPy's `eigh` of the Gram matrix, both with every mode as a unit vector. The check takes
    all the variances, and the first case's scores.
    """
    for cases, points in bench.sizes((10, 30), (20, 64), (200, 1000), (400, 20_000)):
        vectors = blobs.specimens(cases, points).reshape(cases, -1)
        peer = partial(peers.gram_pca, vectors)
        found, (ours, theirs) = bench.race(Job("pca", [vectors]), calling(peer))
        (variances, scores), (mean, expected, modes) = found.reshape(2, -1), peer()
        difference = np.abs(scores) - np.abs(modes @ (vectors[0] - mean)) / np.sqrt(expected)
        checks = (
            within("variances, relative", np.abs(variances / expected - 1).max(), 1e-6),
            within("scores, sd", np.abs(difference).max(), 1e-4),
        )
        yield beside(f"{cases} cases of {3 * points:,} numbers", "NumPy", ours, theirs, 1, *checks)


def nifti(bench: Bench) -> Iterator[Row]:
    """Reading NIfTI.

    `read_file` beside `ReadImage` with its NIfTI reader named, on a noisy 16-bit scan and on a mask, from the
    file cache. The check takes the voxels' sum, their number and the place of the last.
    """
    kinds = [("scan", files.scan), ("mask", files.mask)]
    for shape in bench.sizes((32, 32, 32), (64, 64, 64), (128, 512, 512)):
        for about, write, ending in [(*kind, ending) for kind in kinds for ending in [".nii", ".nii.gz"]]:
            # Asked for NAME.nii.gz, the peer would read a NAME.nii beside it.
            (folder := bench.scratch / f"only{ending}").mkdir(exist_ok=True)
            path = write(folder, 0, shape, ending)
            peer = partial(sitk.ReadImage, path, imageIO="NiftiImageIO")
            found, (ours, theirs) = bench.race(Job("read", [path]), calling(peer))
            image = peer()
            last = image.TransformIndexToPhysicalPoint([length - 1 for length in image.GetSize()])
            expected = [sitk.GetArrayViewFromImage(image).sum(), image.GetNumberOfPixels(), *last]
            check = within("largest", np.abs(found - expected).max(), 1e-4)
            yield beside(f"a {about} of {label(shape)}, {ending}", "SimpleITK", ours, theirs, 1, check)
