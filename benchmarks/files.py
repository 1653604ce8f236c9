"""The blobs as files and data sets, each written once, and the reading of manifests."""

import csv
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pymeshlab
import SimpleITK as sitk

import blobs
from blobs import Array, Blob

Shape = tuple[int, ...]


def write_image(path: Path, voxels: Array) -> Path:
    image = sitk.GetImageFromArray(voxels.astype(np.uint8) if path.suffix == ".png" else voxels)
    image.SetSpacing(blobs.spacing(voxels.shape)[::-1])
    sitk.WriteImage(image, path)
    return path


def write_mesh(path: Path, points: Array, triangles: Array) -> Path:
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(points, triangles))
    meshes.save_current_mesh(str(path))
    return path


def write_manifest(path: Path, rows: Iterable[dict[str, Path]]) -> Path:
    """The cases are numbered, and fall into two groups by turns."""
    cases = [{"id": f"case{at}", "group": "ab"[at % 2], **row} for at, row in enumerate(rows)]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(cases[0]))
        writer.writeheader()
        writer.writerows(cases)
    return path


def column(manifest: Path, name: str) -> list[Path]:
    with manifest.open() as rows:
        return [manifest.parent / row[name] for row in csv.DictReader(rows)]


def label(shape: Shape) -> str:
    if len(set(shape)) == 1:
        return f"{shape[0]}{'²³'[len(shape) - 2]}"
    return " × ".join(map(str, shape[::-1]))


def image_path(folder: Path, name: str, shape: Shape, ending: str) -> Path:
    return folder / f"{name}-{'x'.join(map(str, shape))}{'.png' if len(shape) == 2 else ending}"


@cache
def mask(folder: Path, seed: int, shape: Shape, ending: str = ".nii.gz") -> Path:
    return write_image(image_path(folder, f"mask{seed}", shape, ending), blobs.mask(seed, shape))


@cache
def scan(folder: Path, seed: int, shape: Shape, ending: str = ".nii") -> Path:
    return write_image(image_path(folder, f"scan{seed}", shape, ending), blobs.scan(seed, shape))


@cache
def outline(folder: Path, seed: int, points: int, share: float = 1) -> Path:
    path = folder / f"outline{seed}-{points}-{round(100 * share)}.csv"
    np.savetxt(path, Blob(seed, 2).points(points)[: round(share * points)], delimiter=",")
    return path


@cache
def mesh(folder: Path, seed: int, points: int, share: float = 1) -> Path:
    """With a `share` below one, it is cut open."""
    vertices, triangles = Blob(seed).mesh(points)
    kept = round(share * points)
    path = folder / f"mesh{seed}-{points}-{round(100 * share)}.ply"
    return write_mesh(path, vertices[:kept], triangles[triangles.max(1) < kept])


def masks(folder: Path, cases: int, shape: Shape) -> Path:
    rows = ({"shape": mask(folder, seed, shape)} for seed in range(cases))
    return write_manifest(folder / f"{cases}-masks-{label(shape)}.csv", rows)


def scans(folder: Path, cases: int, shape: Shape) -> Path:
    rows = ({"shape": mask(folder, seed, shape), "image": scan(folder, seed, shape)} for seed in range(cases))
    return write_manifest(folder / f"{cases}-scans-{label(shape)}.csv", rows)


def outlines(folder: Path, cases: int, points: int) -> Path:
    rows = ({"shape": outline(folder, seed, points)} for seed in range(cases))
    return write_manifest(folder / f"{cases}-outlines-{points}.csv", rows)


def meshes(folder: Path, cases: int, points: int) -> Path:
    rows = ({"shape": mesh(folder, seed, points)} for seed in range(cases))
    return write_manifest(folder / f"{cases}-meshes-{points}.csv", rows)
