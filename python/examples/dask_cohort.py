"""Segments and projects a cohort on Dask, and builds the PCA of all of it on a sample's domain.

    shapefit build sample.csv -o sample.shapefit
    python dask_cohort.py sample.shapefit scans/ results/ --scheduler tcp://HOST:8786

The sample's model fixes the domain. Each worker segments its images, and encodes what it finds on that
domain. Only the features and poses come back, and this process takes their PCA. Every worker needs shapefit, and must
see the cohort and the output folder under the same paths.

The output folder must be new. It gets cohort.shapefit, cohort.csv, and each image's mask in masks/.
"""

import argparse
import csv
import sys
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import shapefit


@dataclass
class Outcome:
    """What comes back from one case."""

    id: str
    status: str = "failed"
    quality: float | None = None
    size: float | None = None
    hausdorff: float | None = None
    encoding: shapefit.Encoding | None = None
    notes: list[str] = field(default_factory=list)


def process(case: shapefit.Case, model: shapefit.Model, masks: Path | None) -> Outcome:
    """Projects a case, after segmenting it if there is a folder for `masks`. A failure is an outcome too."""
    outcome, status = Outcome(str(case.id)), "ok"
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always", shapefit.Note)
        try:
            if masks:
                # Dask fills the cores, so each task takes one.
                found = model.segment(case, threads=1)
                # Quoted, so that no id can lead out of the folder.
                found.mask.save(masks / f"{quote(outcome.id, safe='')}.nii.gz")
                status, outcome.quality, outcome.size = found.status, found.quality, found.size
                mirror = {"mirror": case.columns.get("mirror", "no")}
                case = shapefit.Case(found.shape, id=case.id, columns=mirror)
            projection = model.project(case)
            outcome.status, outcome.hausdorff, outcome.encoding = (
                status,
                projection.hausdorff,
                projection.encoding,
            )
        except (OSError, ValueError, RuntimeError, MemoryError) as error:
            outcome.notes.append(str(error))
    outcome.notes += [str(warning.message) for warning in heard]
    return outcome


def on_dask(
    client: Any, cases: list[shapefit.Case], model: shapefit.Model, masks: Path | None
) -> list[Outcome]:
    """The outcomes in the order of the cases, so that the PCA does not depend on who finished first.

    When a worker dies, Dask blames every task that it held, and runs again those whose results it held. So
    each outcome is fetched at once, and a case fails only if it kills a worker with no other task beside it.
    """
    from distributed import KilledWorker, as_completed

    outcomes: dict[int, Outcome] = {}

    def attempt(indices: list[int]) -> list[int]:
        """Runs these cases together. Returns those that were given up because the model's task was."""
        # The scheduler keeps this task's model, and so can send it again to a worker that restarts.
        shared = client.submit(lambda model: model, model, pure=False)
        futures = client.map(process, [cases[i] for i in indices], model=shared, masks=masks, pure=False)
        index_of = {future.key: index for future, index in zip(futures, indices, strict=True)}
        untried = []
        for future in as_completed(futures):
            index = index_of[future.key]
            try:
                outcomes[index] = future.result()
            except KilledWorker as error:
                if len(indices) == 1:
                    outcomes[index] = died(cases[index], error)
                elif error.task != future.key:
                    untried.append(index)
            except Exception as error:  # noqa: BLE001
                outcomes[index] = died(cases[index], error)
            future.release()
        shared.release()
        return untried

    # The model's task can be blamed too, and takes all waiting cases with it. They go on with a new one.
    waiting = list(range(len(cases)))
    while len(untried := attempt(waiting)) not in (0, len(waiting)):
        waiting = untried
    for index in range(len(cases)):
        if index not in outcomes:
            attempt([index])
    return [outcomes[index] for index in range(len(cases))]


def died(case: shapefit.Case, error: Exception) -> Outcome:
    return Outcome(str(case.id), notes=[f"its task died: {error!r}"])


def run_all(
    args: argparse.Namespace, cases: list[shapefit.Case], model: shapefit.Model, masks: Path | None
) -> list[Outcome]:
    if args.workers == 0:
        return [process(case, model, masks) for case in cases]
    from dask import config
    from distributed import Client

    connect: Any = Client  # It has no type hints.
    if args.scheduler:
        with connect(args.scheduler) as client:
            return on_dask(client, cases, model, masks)
    # On a busy machine, Dask would give up on workers that are slow to restart, and then wait for ever.
    config.set({"distributed.deploy.lost-worker-timeout": "1 hour"})
    # Whoever reaches a Dask port can run code, so every one of them is on the loopback interface.
    with connect(
        n_workers=args.workers,
        # Notes are caught by process, so a worker must do one case at a time.
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address=None,
    ) as client:
        return on_dask(client, cases, model, masks)


def text(cell: str) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_table(path: Path, outcomes: list[Outcome], cohort: shapefit.Model | None) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        modes = [f"pc{mode + 1}" for mode in range(cohort.modes if cohort else 0)]
        table.writerow(["id", "status", "quality", "size", "hausdorff", "note", *modes])
        for one in outcomes:
            scores = cohort.scores(one.encoding) if cohort and one.encoding else [""] * len(modes)
            note = text("; ".join(one.notes))
            table.writerow([text(one.id), one.status, one.quality, one.size, one.hausdorff, note, *scores])


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path, help="a model of a sample of the cohort")
    parser.add_argument("cohort", type=Path, help="a folder or a manifest of images")
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument(
        "--shapes", action="store_true", help="the cohort is of shapes, which need no segmenting"
    )
    parser.add_argument("--modes", type=int, help="the modes to keep [default: all, up to 300]")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--scheduler", help="a cluster's address; its workers should have one thread each")
    where.add_argument(
        "--workers", type=int, help="processes on this machine, or 0 for no Dask [default: one a core]"
    )
    args = parser.parse_args()
    if args.modes is not None and args.modes < 1:
        parser.error("--modes must be at least 1")

    try:
        model = shapefit.load(args.model)
        if not (args.shapes or model.can_segment):
            parser.error("this model has learned from no images; for a cohort of shapes, use --shapes")
        cases = (shapefit.list_cases if args.shapes else shapefit.list_images)(args.cohort.absolute())
        args.output.mkdir(parents=True)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")

    outcomes = run_all(args, cases, model, None if args.shapes else args.output.absolute() / "masks")
    # A doubtful segmentation gets its scores, but must not shape the model.
    sound = [one.encoding for one in outcomes if one.encoding and one.status == "ok"]
    cohort = model.rebuild(sound, modes=args.modes) if len(sound) > 1 else None
    write_table(args.output / "cohort.csv", outcomes, cohort)
    if cohort:
        cohort.save(args.output / "cohort.shapefit")

    failed = sum(one.status == "failed" for one in outcomes)
    print(f"{len(sound)} cases are ok, {len(cases) - len(sound) - failed} doubtful, and {failed} failed.")
    print(
        f"Wrote {args.output}." if cohort else f"That is too few for a model: see {args.output}/cohort.csv."
    )
    return 0 if cohort and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
