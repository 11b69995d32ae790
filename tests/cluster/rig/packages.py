"""Unpacks the rig's Debian packages. To install them would configure and start servers on this machine."""

import contextlib
import functools
import os
import re
from pathlib import Path

from tools.outside.cache import Cache, default_root
from tools.outside.packages import from_debian_with_needs

LIST = Path(__file__).resolve().parents[3] / "tools/debian-packages.txt"


def group(name: str) -> list[str]:
    return re.findall(rf"^{name} (\S+)", LIST.read_text(), re.MULTILINE)


@functools.cache
def unpacked() -> Path:
    """A tree with all that the machine lacks of the group "cluster", to be laid over the machine's own."""
    # A guest gets the tree from its machine.
    if given := os.environ.get("DUCTILE_RIG_PACKAGES"):
        return Path(given)
    tree = from_debian_with_needs(Cache(default_root()), "cluster", group("cluster"))
    # An installation makes these names as alternatives.
    for daemon in list(tree.glob("usr/sbin/*-wlm")):
        with contextlib.suppress(FileExistsError):
            daemon.with_name(daemon.name.removesuffix("-wlm")).symlink_to(daemon.name)
    return tree
