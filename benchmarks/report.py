"""The results as rows, and the rows as Markdown and CSV."""

import csv
import os
import platform
import re
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jobs import MOST_ROUNDS
from timing import HERE, ROUND, Cost

Row = dict[str, str | float]


class Check(NamedTuple):
    """How the two sides' answers differ, and whether that is close enough; None where they are known to differ."""

    text: str
    passed: bool | None


def within(what: str, difference: float, limit: float) -> Check:
    return Check(f"{what} {difference:.2g} (limit {limit:g})", bool(difference <= limit))


def beside(about: str, peer: str, ours: Cost, theirs: Cost, target: float | None, *checks: Check) -> Row:
    ratio, passes = theirs.cpu / ours.cpu, [check.passed for check in checks]
    return {
        "input": about,
        "peer": peer,
        "peer, CPU ms": 1e3 * theirs.cpu,
        "shapefit, CPU ms": 1e3 * ours.cpu,
        "ratio": ratio,
        "target": target or "",
        "result": verdict(ratio >= target) if target else "",
        "difference": "; ".join(check.text for check in checks),
        "agrees": "NO" if False in passes else "no, see above" if None in passes else "yes",
    }


def costs(interface: str, cost: Cost | None) -> Row:
    figures = (1e3 * cost.cpu, 1e3 * cost.wall, cost.peak / 1e6) if cost else ("", "", "")
    return dict(zip([f"{interface}, {unit}" for unit in ["CPU ms", "wall ms", "peak MB"]], figures))


def verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"


@dataclass
class Table:
    name: str
    about: str  # a title, and below it the method
    rows: list[Row] = field(default_factory=list)
    finished: bool = False

    def is_sound(self) -> bool:
        return self.finished and all(row.get("agrees") != "NO" for row in self.rows)

    def markdown(self) -> str:
        title, method = self.about.split("\n\n", 1)
        lines = [f"## {title.rstrip('.')}", "", " ".join(method.split()), ""]
        if self.rows:
            lines += [line(list(self.rows[0])), "|---" * len(self.rows[0]) + "|"]
            lines += [line(list(row.values())) for row in self.rows] + [""]
        return "\n".join(lines if self.finished else [*lines, "**This did not finish.**", ""])


def cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return np.format_float_positional(value, 4, fractional=False, trim="-")


def line(cells: list[str | float]) -> str:
    return f"| {' | '.join(map(cell, cells))} |"


def machine() -> str:
    processors = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{(processors or [platform.machine()])[0]}, {len(os.sched_getaffinity(0))} threads"


def write(folder: Path, command: str, tables: list[Table], versions: list[str]) -> None:
    """`versions` are those of programs outside this interpreter."""
    peers = [f"{name} {version(name)}" for name in (HERE / "requirements.txt").read_text().split()]
    head = f"""# Speed

Written by `{command}`, on {machine()}. [speed.csv](speed.csv) has the same rows.

Versions: {", ".join([*versions, f"Python {platform.python_version()}", *peers])}.

Synthetic inputs are bent, lobed blobs from `benchmarks/blobs.py`. They were used in profiling, but the defaults \
were set on other data. The library's calls run on mimalloc, as the command and the Python package do. \
Each figure is \
a median of up to {MOST_ROUNDS} rounds, fewer for slow work, and in a round a quick call is repeated for \
{1e3 * ROUND:g} ms. Beside a peer, the two sides take turns on the same single core for at least three rounds, \
arrays are converted beforehand, and the ratio is the peer's CPU time over shapefit's.
"""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "README.md").write_text("\n".join([head, *(table.markdown() for table in tables)]), "utf-8")
    rows = [{"table": table.name, **row} for table in tables for row in table.rows]
    with (folder / "speed.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}), lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: cell(value) for name, value in row.items()} for row in rows)
