"""Times the reading of a DICOM series and of VTK meshes, beside SimpleITK and VTK.

Usage: python benchmarks/reading.py PATH_TO_SHAPEFIT

shapefit's time is that of a whole `info` process, less that of one on a tiny file. A peer's is that of its read
call alone, both the first in a new process and a later one, whose memory is already mapped.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import SimpleITK
from vtkmodules import vtkIOLegacy, vtkIOXML
from vtkmodules.vtkFiltersSources import vtkSphereSource

from timing import run

ROUNDS = 7
itk: Any = SimpleITK


def write_series(folder: Path, compressor: str) -> Path:
    """100 slices of 512 × 512: a smooth body with noise."""
    folder.mkdir()
    body = 1000 * np.exp(-(((np.indices((512, 512)) - 256) / 150) ** 2).sum(0))
    writer = itk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    writer.SetUseCompression(bool(compressor))
    writer.SetCompressor(compressor)
    for at in range(100):
        image = itk.GetImageFromArray(
            (body + np.random.default_rng(at).normal(0, 10, body.shape)).astype(np.int16)
        )
        tags = {"0008|0060": "CT", "0020|000d": "1.1", "0020|000e": "1.2", "0020|0032": f"0\\0\\{at}"}
        for tag, text in tags.items():
            image.SetMetaData(tag, text)
        writer.SetFileName(str(folder / f"{at}.dcm"))
        writer.Execute(image)
    return folder


def write_mesh(path: Path, writer: Any, side: int = 500) -> Path:
    sphere = vtkSphereSource()
    sphere.SetThetaResolution(side)
    sphere.SetPhiResolution(side)
    sphere.GenerateNormalsOff()
    writer.SetInputConnection(sphere.GetOutputPort())
    writer.SetFileName(str(path))
    writer.Write()
    return path


def read_by_peer(path: Path) -> None:
    if path.is_dir():
        itk.ReadImage(itk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)))
        return
    reader = vtkIOLegacy.vtkPolyDataReader() if path.suffix == ".vtk" else vtkIOXML.vtkXMLPolyDataReader()
    reader.SetFileName(str(path))
    reader.Update()


def seconds(work: Callable[[], None]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(shapefit: str, folder: Path) -> None:
    binary, old, raw = (
        vtkIOLegacy.vtkPolyDataWriter(),
        vtkIOLegacy.vtkPolyDataWriter(),
        vtkIOXML.vtkXMLPolyDataWriter(),
    )
    binary.SetFileTypeToBinary()
    old.SetFileTypeToBinary()
    old.SetFileVersion(42)
    raw.SetCompressorTypeToNone()
    raw.EncodeAppendedDataOff()
    tiny = write_mesh(folder / "tiny.vtk", binary, 4)
    inputs = {
        "DICOM": write_series(folder / "plain", ""),
        "DICOM in JPEG 2000": write_series(folder / "compressed", "JPEG2000"),
        "binary VTK 5.1": write_mesh(folder / "new.vtk", binary),
        "binary VTK 4.2": write_mesh(folder / "old.vtk", old),
        "VTP with zlib": write_mesh(folder / "zlib.vtp", vtkIOXML.vtkXMLPolyDataWriter()),
        "raw VTP": write_mesh(folder / "raw.vtp", raw),
    }
    print("| input | shapefit | the peer's first call | a later call |\n|---|---|---|---|")
    for name, path in inputs.items():
        rounds = []
        for _ in range(3 if "2000" in name else ROUNDS):
            whole, start = (run(shapefit, "info", one)[1].cpu for one in (path, tiny))
            peer = subprocess.check_output([sys.executable, __file__, "--peer", path], text=True)
            rounds.append([whole - start, *map(float, peer.split())])
        print(f"| {name} |", " | ".join(f"{median(each):.4f}" for each in zip(*rounds)), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--peer":
        calls = [seconds(partial(read_by_peer, Path(sys.argv[2]))) for _ in range(3)]
        print(calls[0], calls[-1])
    else:
        with tempfile.TemporaryDirectory() as temporary:
            compare(sys.argv[1], Path(temporary))
