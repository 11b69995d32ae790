"""Checks that every include in src/ follows the layers that src/CMakeLists.txt lists."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAUNCHER_MAY_USE = ("launcher", "base", "os", "control", "transport", "store", "image", "undo")
PUBLIC_HEADERS = ("mpi.h", "mpi-ext.h")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def read_layers(root: Path) -> list[str]:
    """The layers, lowest first."""
    return re.findall(r"^add_subdirectory\((\w+)\)", (root / "CMakeLists.txt").read_text(), re.MULTILINE)


def objection(layers: list[str], layer: str, header: Path) -> str | None:
    """Why a file of `layer` may not include the header."""
    if header.name in PUBLIC_HEADERS and layer != "abi":
        return "only abi may see it"
    if ".." in header.parts:
        return "a header is named by its path from src/"
    used = header.parts[0]
    if used not in layers:
        return None
    if layers.index(used) > layers.index(layer):
        return f"{used} is a higher layer than {layer}"
    if layer == "launcher" and used not in LAUNCHER_MAY_USE:
        return f"the launcher may use only {', '.join(LAUNCHER_MAY_USE[1:])}"
    return None


def violations(root: Path) -> Iterator[str]:
    layers = read_layers(root)
    for source in sorted([*root.rglob("*.[ch]"), *root.rglob("*.[ch]pp")]):
        layer = source.relative_to(root).parts[0]
        if layer not in layers:
            yield f"{source}: is in no layer"
            continue
        for number, line in enumerate(source.read_text().splitlines(), start=1):
            match = INCLUDE.match(line)
            if match and (reason := objection(layers, layer, Path(match[1]))):
                yield f"{source}:{number}: includes {match[1]}, but {reason}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="check_layers", description=__doc__)
    parser.add_argument("root", type=Path, help="the folder that holds the layers")
    found = list(violations(parser.parse_args().root))
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
