"""Times shapefit beside its peers, through each of its interfaces, and as its inputs grow.

It runs on Linux, with requirements.txt and the Python package installed. It writes README.md and speed.csv,
and then fails if two answers disagreed or a table did not finish. Keep the machine otherwise idle.
"""

import argparse
import inspect
import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path

# The peers read these as they load. In Python's calls, NumPy's idle threads would count as shapefit's time.
for library in ["OMP_NUM", "OPENBLAS_NUM", "IGL_NUM", "VTK_SMP_MAX", "ITK_GLOBAL_DEFAULT_NUMBER_OF"]:
    os.environ[f"{library}_THREADS"] = "1"

import features
import growth
import kernels
import pipelines
import report
import searches
from jobs import Bench
from report import Row, Table
from timing import HERE, one_core, run

Benchmark = Callable[[Bench], Iterator[Row]]

BESIDE_PEERS: list[Benchmark] = [
    pipelines.ddm,
    pipelines.correspondence,
    kernels.distance_transform,
    kernels.mesh_distances,
    kernels.mask_distances,
    kernels.procrustes,
    kernels.rays,
    kernels.isosurface,
    kernels.pca,
    kernels.nifti,
    searches.search,
]
ALONE: list[Benchmark] = [
    features.small_features,
    features.large_features,
    growth.growth,
    growth.memory,
    growth.threads,
]
BENCHMARKS = {benchmark.__name__: benchmark for benchmark in BESIDE_PEERS + ALONE}


def arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-o", "--output", type=path, metavar="DIR", default=HERE.parent / "target" / "speed")
    add(
        "--data",
        type=path,
        metavar="FOLDER",
        help="the public data sets; without them, their rows are left out",
    )
    add("--menpofit", type=path, metavar="PYTHON", help="an interpreter with menpofit, for search")
    add("--only", metavar="NAME,...", default=",".join(BENCHMARKS), help=f"of {', '.join(BENCHMARKS)}")
    add("--quick", action="store_true", help="tiny inputs and one cold round, only to see that it works")
    add("--binary", type=path, metavar="FILE", help="the command, already built")
    add("--library", type=path, metavar="FILE", help="cli/benches/calls, already built")
    given = parser.parse_args()
    if unknown := set(given.only.split(",")) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    if given.menpofit and not given.data:
        parser.error("--menpofit needs --data")
    return given


def compiled() -> dict[str, Path]:
    """The release programs, by name."""
    build = "cargo build --release --features wheel --bin shapefit --bench calls"
    words = [*build.split(), "--message-format", "json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(words, cwd=HERE.parent).splitlines())
    return {one["target"]["name"]: Path(one["executable"]) for one in messages if one.get("executable")}


def measured(name: str, bench: Bench) -> Table:
    """A failure ends only its own table."""
    benchmark, start = BENCHMARKS[name], time.perf_counter()
    table = Table(name, inspect.getdoc(benchmark) or "")
    try:
        with one_core() if benchmark in BESIDE_PEERS else nullcontext():
            for row in benchmark(bench):
                table.rows.append(row)
                print(report.line([name, *row.values()]), file=sys.stderr)
        table.finished = True
    except Exception:  # noqa: BLE001
        traceback.print_exc()
    print(f"{name} took {time.perf_counter() - start:.0f} s.", file=sys.stderr)
    return table


def main() -> None:
    given = arguments()
    programs = {} if given.binary and given.library else compiled()
    binary, library = given.binary or programs["shapefit"], given.library or programs["calls"]
    versions = [run(binary, "--version")[0]]
    if given.menpofit:
        versions.append(
            run(given.menpofit, "-Wignore", "-c", "import menpofit as m; print('menpofit', m.__version__)")[0]
        )

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(binary, library, Path(scratch), given.data, given.menpofit, given.quick)
        tables = [measured(name, bench) for name in given.only.split(",")]

    options = {"--quick": given.quick, "--data FOLDER": given.data, "--menpofit PYTHON": given.menpofit}
    command = " ".join(["python benchmarks/speed.py", *(option for option in options if options[option])])
    report.write(
        given.output, command, [table for table in tables if table.rows or not table.finished], versions
    )
    print(f"Wrote {given.output / 'README.md'}.")
    if failed := [table.name for table in tables if not table.is_sound()]:
        sys.exit(f"These disagreed or did not finish: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
