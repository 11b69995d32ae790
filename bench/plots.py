"""Has gnuplot draw the sweeps as SVG files."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from bench.libraries import TITLES
from bench.run import Run
from bench.samples import DISTANCES, HARDWARE, Distance
from bench.sweeps import AHEAD_FROM, POWERS_OF_TWO, Sweep, size_in_words
from tools.outside import commands

TIME_LIMIT = 60
# The colours stay apart for readers who confuse red and green.
LIBRARY_STYLES = {
    "ductile": "linecolor '#0072b2' linewidth 2.5",
    "ductile-mpich": "linecolor '#56b4e9' linewidth 1.5",
    "mpich": "linecolor '#009e73' linewidth 1.5",
    "openmpi": "linecolor '#e69f00' linewidth 1.5",
    "intel": "linecolor '#cc79a7' linewidth 1.5",
    HARDWARE: "linecolor 'black' dashtype 2",
}
DISTANCE_STYLES = {
    Distance.NEAR: "linecolor '#0072b2' linewidth 2",
    Distance.FAR: "linecolor '#d55e00' linewidth 2",
}

# Values by size. None leaves a gap in the line.
Points = Mapping[int, float | None]
# A title, a style and points.
Line = tuple[str, str, Points]


def draw(run: Run, folder: Path) -> list[str]:
    """Returns the names of the files."""
    scripts = {"ratios.svg": _ratios(run)} if run.sweeps else {}
    for sweep in (sweep for sweep in run.sweeps if sweep.floor):
        scripts["latency.svg"] = _beside_peers(run, sweep, "µs one way", lambda size, time: time, True)
        scripts["bandwidth.svg"] = _beside_peers(
            run, sweep, "GB/s", lambda size, time: size / time / 1e3, False
        )
    for name, script in scripts.items():
        (folder / name).write_text(_gnuplot(script))
    return list(scripts)


def _beside_peers(
    run: Run, sweep: Sweep, unit: str, convert: Callable[[int, float], float], is_logarithmic: bool
) -> list[str]:
    panels = {}
    for distance in DISTANCES:
        by_size = run.compare_sizes(sweep, distance)
        lines: list[Line] = []
        for name in [*run.libraries, HARDWARE]:
            times = {size: one.medians.get(name) for size, one in by_size.items()}
            points = {size: time and convert(size, time) for size, time in times.items()}
            lines.append((TITLES.get(name, "bare trip + memcpy"), LIBRARY_STYLES[name], points))
        panels[f"{sweep.title}, {distance.value} cores"] = lines
    values = [
        value for lines in panels.values() for *_, points in lines for value in points.values() if value
    ] or [1]
    axis = [
        f"set ylabel '{unit}'",
        f"set yrange [{min(values) / 1.5 if is_logarithmic else 0}:{max(values) * 1.1}]",
    ]
    return _figure(panels, 400, [*axis, "set logscale y"] if is_logarithmic else axis)


def _ratios(run: Run) -> list[str]:
    panels = {}
    for sweep in run.sweeps:
        lines: list[Line] = []
        for distance in DISTANCES:
            by_size = run.compare_sizes(sweep, distance)
            points = {size: one.ratio.value if one.ratio else None for size, one in by_size.items()}
            lines.append((f"{distance.value} cores", DISTANCE_STYLES[distance], points))
        panels[sweep.title] = lines
    settings = [
        "set ylabel 'time over best peer'",
        "set yrange [0:1.5<*]",
        "set key top right horizontal",
        "set arrow from graph 0, first 1 to graph 1, first 1 nohead linecolor 'black'",
        f"set arrow from graph 0, first {AHEAD_FROM} to graph 1, first {AHEAD_FROM} nohead linecolor 'gray'",
    ]
    return _figure(panels, 240, settings)


def _figure(panels: Mapping[str, list[Line]], panel_height: int, settings: list[str]) -> list[str]:
    rows = (len(panels) + 1) // 2
    ticks = ", ".join(f"'{size_in_words(size)}' {size}" for size in POWERS_OF_TWO[2::5])
    script = [
        "set encoding utf8",
        f"set terminal svg size 920,{rows * panel_height} font 'sans-serif,12' noenhanced background 'white'",
        "set logscale x",
        f"set xrange [{POWERS_OF_TWO[0]}:{POWERS_OF_TWO[-1]}]",
        f"set xtics nomirror ({ticks})",
        "set ytics nomirror",
        "unset mytics",
        "set border 3",
        "set grid ytics linetype 1 linecolor '#e4e4e4'",
        "set key top left reverse Left samplen 2",
        *settings,
        f"set multiplot layout {rows},2",
    ]
    for title, lines in panels.items():
        script += _panel(title, [line for line in lines if any(line[2].values())])
    return [*script, "unset multiplot"]


def _panel(title: str, lines: list[Line]) -> list[str]:
    if not lines:
        return [f"set title '{title}: too few samples'", "plot 1 notitle linetype nodraw"]
    plots = ", ".join(f"'-' with lines {style} title '{name}'" for name, style, _ in lines)
    script = [f"set title '{title}'", f"plot {plots}"]
    for *_, points in lines:
        script += [*(f"{size} {value:.4g}" if value else "" for size, value in points.items()), "e"]
    return script


def _gnuplot(script: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        print(*script, sep="\n", file=file, flush=True)
        return commands.run(["gnuplot", "--default-settings", file.name], TIME_LIMIT)
