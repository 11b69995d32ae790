"""Measures Ductile beside MPICH, Open MPI and Intel MPI, and says which targets it meets."""

import argparse
import fnmatch
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bench import libraries, plots, report
from bench.cases import CASES
from bench.compiling import build_programs
from bench.methods import Contender
from bench.rounds import fill_gaps, run_rounds
from bench.run import Run, load, this_machine, with_sweeps
from bench.sweeps import MAIN_SWEEPS, QUICK_SIZES, SIZES, SWEEPS
from tools.outside.cache import Cache, add_cache_option
from tools.outside.commands import Failure


def some_of(names: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        patterns = text.split(",")
        for pattern in patterns:
            if not fnmatch.filter(names, pattern):
                raise argparse.ArgumentTypeError(f"{pattern!r} matches none of {', '.join(names)}")
        return [name for name in names if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)]

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def sizes(text: str) -> tuple[int, ...]:
    found = sorted({int(word) for word in text.split(",")})
    for size in found:
        if size % 8 or not SIZES[0] <= size <= SIZES[-1]:
            raise argparse.ArgumentTypeError(f"{size} is not a multiple of 8 from {SIZES[0]} to {SIZES[-1]}")
    return tuple(found)


def parse_options() -> argparse.Namespace:
    case_names = [case.name for case in CASES] + [sweep.name for sweep in SWEEPS]
    library_names = list(libraries.TITLES)
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("--prefix", type=Path, help="a built or installed tree of Ductile")
    parser.add_argument(
        "--results",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="the results.json of earlier runs, to present as one; with --prefix, gaps are filled first",
    )
    for option, names in (("--only", case_names), ("--libraries", library_names)):
        text = f"some of {', '.join(names)}; * is a wildcard"
        parser.add_argument(option, type=some_of(names), default=names, metavar="NAME,...", help=text)
    parser.add_argument(
        "--skip", type=some_of(case_names), default=[], metavar="NAME,...", help="cases to leave out"
    )
    parser.add_argument("--quick", action="store_true", help="only the main sweeps, at fewer sizes")
    parser.add_argument(
        "--sizes", type=sizes, metavar="BYTES,...", help="the sizes of every sweep, in place of its own"
    )
    parser.add_argument("--rounds", type=positive, metavar="N", help="default: 3, or 4 with --quick")
    parser.add_argument(
        "--fill",
        type=float,
        metavar="SECONDS",
        help="the most time for sampling what the rounds saw only near or only far (default: 30, or 15 with --quick)",
    )
    parser.add_argument(
        "--far-from",
        type=float,
        default=0.15,
        metavar="MICROSECONDS",
        help="the bare trip from which cores count as far apart (default: %(default)s)",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("build/bench"),
        metavar="DIR",
        help="where the built programs, samples, tables and plots go (default: %(default)s)",
    )
    add_cache_option(parser)
    options = parser.parse_args()
    if not options.prefix and not options.results:
        parser.error("give --prefix to measure, or --results to present an earlier run")
    options.only = set(options.only) - set(options.skip)
    if options.quick:
        options.only &= {sweep.name for sweep in MAIN_SWEEPS}
        options.sizes = options.sizes or QUICK_SIZES
        if not options.only:
            parser.error("--quick runs only the main sweeps, and --only and --skip leave none of them")
    options.rounds = options.rounds or (4 if options.quick else 3)
    if options.fill is None:
        options.fill = 15 if options.quick else 30
    return options


def contenders_for(names: Sequence[str], options: argparse.Namespace) -> list[Contender]:
    cache = Cache(options.cache)
    provided = [libraries.provide(name, options.prefix.resolve(), cache) for name in names]
    return [Contender(one, build_programs(one, Cache(options.output)), cache) for one in provided]


def measure(options: argparse.Namespace) -> Run:
    cases = [case for case in CASES if case.name in options.only]
    sweeps = [replace(one, sizes=options.sizes or one.sizes) for one in SWEEPS if one.name in options.only]
    contenders = contenders_for(options.libraries, options)
    for rounds, results in enumerate(run_rounds(with_sweeps(cases, sweeps), contenders, options.rounds), 1):
        run = Run(this_machine(), cases, sweeps, options.libraries, results, rounds, options.far_from)
        # An interrupted run keeps its whole rounds.
        run.save(options.output / "results.json")
    return run


def fill(run: Run, options: argparse.Namespace) -> None:
    cases = [case for case in run.cases if case.name in options.only]
    sweeps = [sweep for sweep in run.sweeps if sweep.name in options.only]
    contenders = contenders_for(run.libraries, options)
    fill_gaps(with_sweeps(cases, sweeps), contenders, run.results, run.far_from, options.fill)
    run.save(options.output / "results.json")


def present(run: Run, folder: Path) -> None:
    pages = {"results.md": report.summary(run)}
    if run.sweeps:
        pages["sweeps.md"] = report.every_size(run)
    print(pages["results.md"])
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in pages.items():
        (folder / name).write_text(text)
    print(f"Wrote {', '.join([*pages, *plots.draw(run, folder)])} in {folder}")


def main() -> int:
    options = parse_options()
    try:
        run = load(*options.results) if options.results else measure(options)
        if options.prefix:
            fill(run, options)
        present(run, options.output)
    except Failure as failure:
        print(f"bench: {failure}", file=sys.stderr)
        return 1
    return 1 if run.has_failed() else 0


if __name__ == "__main__":
    sys.exit(main())
