"""Checks that every include in src/ follows the order of the layers, and of the folders within each layer.

src/CMakeLists.txt lists the layers, lowest first. A layer with subfolders lists its parts, lowest first, in its own
CMakeLists.txt, as `set(FOLDER_ORDER ...)`. A part is a subfolder (`window`, `window/engine`), `.` for the layer's own
files, or a pattern such as `library.*` for those of its own files that stand elsewhere in the order.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAUNCHER_MAY_USE = ("launcher", "base", "os", "control", "agent", "transport", "store", "image", "undo")
PUBLIC_HEADERS = ("mpi.h", "mpi-ext.h")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')

Layers = dict[str, list[str]]


def read_folder_order(layer: Path) -> list[str]:
    """The parts of a layer, lowest first. A layer that lists none may have only its own files."""
    listing = layer / "CMakeLists.txt"
    text = re.sub("#.*", "", listing.read_text()) if listing.exists() else ""
    match = re.search(r"^set\(FOLDER_ORDER\s([^)]*)\)", text, re.MULTILINE)
    return match[1].split() if match else ["."]


def read_layers(root: Path) -> Layers:
    """The layers, lowest first, each with its parts."""
    names = re.findall(r"^add_subdirectory\((\w+)\)", (root / "CMakeLists.txt").read_text(), re.MULTILINE)
    return {name: read_folder_order(root / name) for name in names}


def part_of(order: list[str], file: Path) -> str:
    """The part of its layer that a file belongs to. The file is named by its path from src/."""
    folder = "/".join(file.parts[1:-1])
    return folder or next((part for part in order if part != "." and Path(file.name).match(part)), ".")


def folder_objection(order: list[str], source: Path, header: Path) -> str | None:
    """Why a source may not include a header of its own layer."""
    user, used = part_of(order, source), part_of(order, header)
    if user in order and used in order and order.index(used) > order.index(user):
        return f"'{used}' comes after '{user}' in the FOLDER_ORDER of {source.parts[0]}"
    return None


def objection(layers: Layers, source: Path, header: Path) -> str | None:
    """Why a source may not include a header. Both are named by their paths from src/."""
    layer, used = source.parts[0], header.parts[0]
    if header.name in PUBLIC_HEADERS and layer != "abi":
        return "only abi may see it"
    if ".." in header.parts:
        return "a header is named by its path from src/"
    if used not in layers:
        return None
    if list(layers).index(used) > list(layers).index(layer):
        return f"{used} is a higher layer than {layer}"
    if layer == "launcher" and used not in LAUNCHER_MAY_USE:
        return f"the launcher may use only {', '.join(LAUNCHER_MAY_USE[1:])}"
    return folder_objection(layers[layer], source, header) if used == layer else None


def violations(root: Path) -> Iterator[str]:
    layers = read_layers(root)
    for file in sorted([*root.rglob("*.[ch]"), *root.rglob("*.[ch]pp")]):
        source = file.relative_to(root)
        layer = source.parts[0]
        if layer not in layers:
            yield f"{file}: is in no layer"
            continue
        if (part := part_of(layers[layer], source)) not in layers[layer]:
            yield f"{file}: '{part}' is missing from the FOLDER_ORDER in {layer}/CMakeLists.txt"
        for number, line in enumerate(file.read_text().splitlines(), start=1):
            match = INCLUDE.match(line)
            if match and (reason := objection(layers, source, Path(match[1]))):
                yield f"{file}:{number}: includes {match[1]}, but {reason}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="check_layers", description=__doc__)
    parser.add_argument("root", type=Path, help="the folder that holds the layers")
    found = list(violations(parser.parse_args().root))
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
