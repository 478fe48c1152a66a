# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What one guest measured."""

import statistics
from collections import defaultdict
from pathlib import Path

from plan import JOBS


class Samples:
    """The values of every round, by job, label and metric."""

    def __init__(self, directory: Path) -> None:
        self.kernel = directory.parent.name
        self.release = (directory / "release").read_text().strip()
        self.machine = (directory / "machine").read_text().strip()
        self.jobs: set[str] = set()
        self._values: dict[tuple[str, str, str], list[int]] = defaultdict(list)
        for line in (directory / "samples").read_text().splitlines():
            job, index, metric, value = line.split()
            self.jobs.add(job)
            self._values[job, list(JOBS[job].subjects)[int(index)], metric].append(int(value))

    def values(self, job: str, label: str, metric: str = "ps") -> list[int]:
        return self._values.get((job, label, metric), [])

    def median(self, job: str, label: str, metric: str = "ps") -> float:
        return statistics.median(self.values(job, label, metric))

    def complete(self, job: str, label: str) -> bool:
        """Whether every request of every round was answered."""
        return not any(self.values(job, label, "unanswered"))

    def time(self, job: str, label: str, metric: str = "ps") -> str:
        """The median, and half the range between the quartiles as a share of it."""
        values = self.values(job, label, metric)
        median = statistics.median(values)
        text = duration(median)
        if len(values) > 1:
            low, _, high = statistics.quantiles(values, method="inclusive")
            text += f" ±{(high - low) / 2 / median:.0%}"
        return text if self.complete(job, label) else f"failed after {text}"


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    exponent = int(f"{value:.2e}".split("e")[1])
    return f"{round(value, 2 - exponent):,.{max(2 - exponent, 0)}f}"


def duration(picoseconds: float) -> str:
    for unit, size in (("s", 1e12), ("ms", 1e9), ("µs", 1e6)):
        if picoseconds >= size:
            return f"{figure(picoseconds / size)} {unit}"
    return f"{figure(picoseconds / 1e3)} ns"
