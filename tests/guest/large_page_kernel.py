"""Debian has no kernel for Arm with pages of 64 KiB, so a small one is built from Debian's source."""

import os
import shutil
import tempfile
from pathlib import Path

from tools.outside.cache import Cache
from tools.outside.commands import run

CONFIGURATION = Path(__file__).with_name("large_pages.config")
SOURCE = Path("/usr/src/linux-source-6.12.tar.xz")


def large_page_kernel(cache: Cache) -> Path:
    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as name:
            tree = Path(name)
            run(["tar", "--extract", "--strip-components=1", "--file", SOURCE], 600, cwd=tree)
            shutil.copy(CONFIGURATION, tree / "kernel/configs")
            make = ["make", "ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-", f"-j{os.cpu_count()}"]
            for target in ("tinyconfig", CONFIGURATION.name, "Image"):
                run([*make, target], 3600, cwd=tree)
            folder.mkdir()
            shutil.copy(tree / "arch/arm64/boot/Image", folder)

    return cache.provide("arm64-large-pages", CONFIGURATION.read_text(), build) / "Image"
