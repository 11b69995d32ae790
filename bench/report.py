"""Presents a run as Markdown tables, which also read well on a terminal."""

from collections import Counter
from collections.abc import Iterable, Mapping

from bench.comparison import Comparison, Verdict, worst
from bench.intervals import CONFIDENCE, Estimate, geometric_mean
from bench.libraries import TITLES
from bench.means import Mean
from bench.run import Run
from bench.samples import DISTANCES, HARDWARE, Distance
from bench.sweeps import Sweep, cliffs, size_in_words


def summary(run: Run) -> str:
    comparisons = [one for case in run.cases for one in run.compare(case)]
    means = run.means()
    tables = [_comparisons_table(run, comparisons, means)] if comparisons or means else []
    if run.sweeps:
        tables.append(_sweeps_table(run))
    distances = Counter(
        sample.distance(run.far_from)
        for case in run.results.values()
        for series in case.values()
        for sample in series.samples
    )
    footer = (
        f"Medians on {run.machine}. Rounds: {run.rounds}.\n"
        f"The ratio is Ductile's worse ABI over the best peer shown, with its {CONFIDENCE:.0%} interval; "
        "? marks too few samples.\n"
        f"Cores were near in {distances[Distance.NEAR]} samples and far in {distances[Distance.FAR]}; "
        f"{distances[Distance.UNSTEADY]} unsteady samples are left out.\n"
    )
    return "\n\n".join([*tables, footer])


def every_size(run: Run) -> str:
    tables = []
    for sweep in run.sweeps:
        comparisons = [one for case in sweep.cases for one in run.compare(case)]
        comparisons.sort(key=lambda one: list(Distance).index(one.distance))
        tables.append(f"## {sweep.title}\n\n{_comparisons_table(run, comparisons)}\n")
    return "\n".join(tables)


def _comparisons_table(run: Run, comparisons: Iterable[Comparison], means: Iterable[Mean] = ()) -> str:
    columns = [*run.libraries, HARDWARE]
    titles = [TITLES.get(name, "Hardware") for name in columns]
    header = ["Case", "Cores", "Unit", *titles, "Ratio", "Target, at most", "Verdict"]
    rows = [*(_mean_row(mean, columns) for mean in means), *(_row(one, columns) for one in comparisons)]
    return _table(header, rows)


def _mean_row(mean: Mean, columns: list[str]) -> list[str]:
    return [
        mean.title,
        mean.distance.value,
        "× best peer",
        *(_figure(mean.by_abi[name].value) if name in mean.by_abi else "" for name in columns),
        _with_interval(mean.ratio),
        f"{mean.limit:g} × best peer",
        mean.verdict.value,
    ]


def _row(comparison: Comparison, columns: list[str]) -> list[str]:
    case = comparison.case
    return [
        case.title,
        "" if comparison.distance == Distance.NOT_MEASURED else comparison.distance.value,
        case.unit,
        *(_cell(comparison, name) for name in columns),
        _with_interval(comparison.ratio),
        _target(comparison),
        comparison.verdict.value if comparison.verdict else "",
    ]


def _cell(comparison: Comparison, library: str) -> str:
    series = comparison.series.get(library)
    if series is None:
        return ""
    median = comparison.medians.get(library)
    if median is None:
        return series.absence.value if series.absence else "?"
    return f"{_figure(median)}, then {series.absence.value}" if series.absence else _figure(median)


def _target(comparison: Comparison) -> str:
    target = comparison.case.target
    if target is None:
        return ""
    text = target.describe(comparison.case.unit)
    # The ratios that decide the verdict and that no other column shows.
    shown = (None, comparison.ratio, Estimate.exactly(comparison.ours or 0))
    others = [_with_interval(figure) for figure, _ in comparison.checks if figure not in shown]
    return f"{text}; is {', '.join(others)}" if others else text


def _sweeps_table(run: Run) -> str:
    header = ["Sweep", "Cores", "Sizes", "Mean ratio", "Worst", "Missed at", "Undecided at", "Cliffs"]
    rows = [_sweep_row(run, sweep, at) for sweep in run.sweeps for at in DISTANCES]
    return _table([*header, "No result", "Verdict"], rows)


def _sweep_row(run: Run, sweep: Sweep, distance: Distance) -> list[str]:
    by_size = run.compare_sizes(sweep, distance)
    ratios = {size: one.ratio for size, one in by_size.items() if one.ratio}
    verdicts = {size: one.verdict for size, one in by_size.items()}
    absent = Counter(
        name for one in by_size.values() for name, series in one.series.items() if series.absence
    )

    def sizes_with(verdict: Verdict) -> str:
        found = [size for size in ratios if verdicts[size] == verdict]
        return ", ".join(f"{size_in_words(size)} ({ratios[size].value:.2f})" for size in found)

    return [
        sweep.title,
        distance.value,
        f"{len(ratios)} of {len(sweep.sizes)}",
        _with_interval(geometric_mean([list(ratios.values())])) if ratios else "",
        _with_interval(max(ratios.values(), key=lambda ratio: ratio.value)) if ratios else "",
        sizes_with(Verdict.MISSED),
        sizes_with(Verdict.UNDECIDED),
        "; ".join(_cliffs(by_size)),
        ", ".join(f"{TITLES[name]} at {count}" for name, count in absent.items()),
        worst(verdicts.values()).value,
    ]


def _cliffs(by_size: Mapping[int, Comparison]) -> list[str]:
    """The best peer's step stands beside each, since all libraries outgrow a cache at the same size."""
    ours = {size: one.ours for size, one in by_size.items() if one.ours is not None}
    texts = []
    for smaller, larger in cliffs(ours):
        text = f"{size_in_words(smaller)} to {size_in_words(larger)}: × {ours[larger] / ours[smaller]:.1f}"
        before, after = (by_size[size].best_peer for size in (smaller, larger))
        texts.append(f"{text} (best peer × {after / before:.1f})" if before and after else text)
    return texts


def _with_interval(ratio: Estimate | None) -> str:
    if ratio is None:
        return ""
    if not ratio.is_bounded:
        return f"{_figure(ratio.value)} (?)"
    interval = f" ({_figure(ratio.low)} to {_figure(ratio.high)})" if ratio.low < ratio.high else ""
    return _figure(ratio.value) + interval


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _table(header: list[str], rows: list[list[str]]) -> str:
    # One long cell does not widen its whole column.
    widths = [min(max(len(cell) for cell in column), 60) for column in zip(header, *rows)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
