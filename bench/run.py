"""A run of the benchmark: its samples, their comparisons, and the file that keeps them."""

import json
import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.case import Case
from bench.cases import BASIC_CASES, BASIC_MEAN_LIMIT, CASES
from bench.comparison import Comparison, compare
from bench.intervals import Estimate
from bench.libraries import OURS, PACKAGES
from bench.means import Mean, mean_of
from bench.rounds import Results
from bench.samples import DISTANCES, Absence, Distance, Sample, Series
from bench.sweeps import MAIN_MEAN_LIMIT, MAIN_SWEEPS, SWEEPS, Sweep
from tools.outside.commands import Failure


@dataclass(frozen=True)
class Run:
    machine: str
    cases: Sequence[Case]
    sweeps: Sequence[Sweep]
    libraries: Sequence[str]
    results: Results
    rounds: int
    far_from: float

    def compare(self, case: Case) -> list[Comparison]:
        return compare(case, self.results[case.name], self.far_from, lambda name: self.results.get(name, {}))

    def compare_sizes(self, sweep: Sweep, distance: Distance) -> dict[int, Comparison]:
        return {size: self._compare_at(sweep.case(size), distance) for size in sweep.sizes}

    def means(self) -> list[Mean]:
        """The geometric means for which every case was run."""
        subjects = []
        if all(case.name in self.results for case in BASIC_CASES):
            subjects.append(("the basic cases", BASIC_MEAN_LIMIT, [[case] for case in BASIC_CASES]))
        main = [sweep for sweep in self.sweeps if sweep.name in {one.name for one in MAIN_SWEEPS}]
        if len(main) == len(MAIN_SWEEPS):
            subjects.append(("the main sweeps", MAIN_MEAN_LIMIT, [sweep.cases for sweep in main]))
        means = (
            mean_of(
                subject, limit, [[self._compare_at(case, distance) for case in group] for group in groups]
            )
            for subject, limit, groups in subjects
            for distance in DISTANCES
        )
        return [mean for mean in means if mean]

    def has_failed(self) -> bool:
        return any(case[name].has_failed for case in self.results.values() for name in OURS if name in case)

    def save(self, path: Path) -> None:
        record = {
            "machine": self.machine,
            "libraries": self.libraries,
            "peers": {name: PACKAGES[name] for name in self.libraries if name in PACKAGES},
            "rounds": self.rounds,
            "far_from": self.far_from,
            "sweeps": {sweep.name: sweep.sizes for sweep in self.sweeps},
            "cases": {case.name: self._case_record(case) for case in with_sweeps(self.cases, self.sweeps)},
        }
        path.write_text(json.dumps(record) + "\n")

    def _compare_at(self, case: Case, distance: Distance) -> Comparison:
        return Comparison(case, distance, self.results[case.name], self.far_from)

    def _case_record(self, case: Case) -> dict[str, object]:
        comparisons = [
            {
                "distance": comparison.distance.value,
                "medians": comparison.medians,
                "ratio": comparison.ratio and _ratio_record(comparison.ratio),
                "verdict": comparison.verdict and comparison.verdict.value.lower(),
            }
            for comparison in self.compare(case)
        ]
        return {
            "title": case.title,
            "unit": case.unit,
            "target": case.target and case.target.describe(case.unit),
            "comparisons": comparisons,
            "series": {name: _series_record(series) for name, series in self.results[case.name].items()},
        }


def with_sweeps(cases: Sequence[Case], sweeps: Sequence[Sweep]) -> list[Case]:
    return [*cases, *(case for sweep in sweeps for case in sweep.cases)]


def load(*paths: Path) -> Run:
    """Takes the samples from the files, and titles and targets from today's cases. A later file's case wins."""
    results: Results = {}
    sizes: dict[str, list[int]] = {}
    runs = []
    for path in paths:
        try:
            record = json.loads(path.read_text())
            for name, case in record["cases"].items():
                results[name] = {library: _series(series) for library, series in case["series"].items()}
            sizes |= record["sweeps"]
            runs.append(
                Run(
                    record["machine"],
                    [],
                    [],
                    record["libraries"],
                    results,
                    record["rounds"],
                    record["far_from"],
                )
            )
        except OSError as error:
            raise Failure(f"cannot read {path}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise Failure(f"{path} is not a results.json of this benchmark: {error!r}") from error
        if (runs[-1].machine, runs[-1].libraries) != (runs[0].machine, runs[0].libraries):
            raise Failure(f"{path} is of another machine or other libraries than {paths[0]}")
    cases = [case for case in CASES if case.name in results]
    sweeps = [replace(sweep, sizes=tuple(sizes[sweep.name])) for sweep in SWEEPS if sweep.name in sizes]
    return replace(runs[0], cases=cases, sweeps=sweeps)


def this_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model[1] if model else platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {processor}, Linux {platform.release()}"


def _ratio_record(ratio: Estimate) -> dict[str, object]:
    return {"value": ratio.value, "interval": [ratio.low, ratio.high] if ratio.is_bounded else None}


def _series_record(series: Series) -> dict[str, object]:
    samples = [
        {"value": sample.value, "trips": sample.trips, "turn": sample.turn} for sample in series.samples
    ]
    return {"absence": series.absence and series.absence.value, "samples": samples}


def _series(record: dict[str, Any]) -> Series:
    samples = [
        Sample(sample["value"], tuple(sample["trips"]), (sample["turn"][0], sample["turn"][1]))
        for sample in record["samples"]
    ]
    return Series(samples, record["absence"] and Absence(record["absence"]))
