"""Builds Ductile for aarch64, and runs the demo and the tests of `make test` in emulated machines."""

import argparse
import subprocess
import sys
from pathlib import Path

from tests.cluster.rig.packages import group
from tests.guest.large_page_kernel import large_page_kernel
from tests.guest.machine import CHECKOUT, Guest, find_modules, run_in_guest
from tools.outside.cache import Cache, default_root
from tools.outside.commands import Failure
from tools.outside.packages import from_debian_for

BUILD = CHECKOUT / "build/arm"
# The first is like a server of 2018. The second adds SVE and signed return addresses.
PROCESSORS = {"4": "neoverse-n1", "64": "max,pauth-impdef=on,sve256=on,sme=off"}
# These build the whole project again, or fetch programs.
LEFT_OUT = "launcher.install|launcher.delivery|system.upgrade|abi.peer_headers|abi.openmpi$"

# The packages are unpacked and not installed, so the guest first does what their scripts would have.
PREPARE = r"""
for name in cc=gcc c++=g++ awk=mawk; do ln -sf "${name#*=}" "/usr/bin/${name%=*}"; done
for name in blas lapack; do ln -sf "$name/lib$name.so.3" /usr/lib/aarch64-linux-gnu; done
printf 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' >/etc/passwd
echo 127.0.0.1 localhost arm >/etc/hosts
hostname arm
ldconfig
/run/busybox mount -t cgroup2 groups /sys/fs/cgroup
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
# Each test gets ten times as long.
find build/arm -name CTestTestfile.cmake -exec sed -i 's/\(TIMEOUT "[0-9]*\)"/\10"/' {} +
exec "$@"
"""


def build(root: Path) -> None:
    settings = [
        f"-DCMAKE_TOOLCHAIN_FILE={CHECKOUT}/cmake/CrossArm.cmake",
        f"-DDUCTILE_SYSROOT={root}",
        "-DDUCTILE_PYTHON=/usr/bin/python3",
    ]
    subprocess.run(
        ["cmake", "-S", CHECKOUT, "-B", BUILD, "-G", "Ninja", "-DDUCTILE_WERROR=ON", *settings], check=True
    )
    subprocess.run(["cmake", "--build", BUILD], check=True)


def arm_guest(cache: Cache, root: Path, page_kib: str) -> Guest:
    emulator = ["qemu-system-aarch64", "-machine", "virt", "-cpu", PROCESSORS[page_kib]]
    if page_kib == "64":
        return Guest(root, large_page_kernel(cache), None, emulator, "ttyAMA0", has_own_root=True)
    [kernel] = root.glob("boot/vmlinuz-*")
    return Guest(root, kernel, find_modules(root), emulator, "ttyAMA0", has_own_root=True)


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m tests.guest.arm", description=__doc__)
    parser.add_argument("--pages", choices=PROCESSORS, action="append", help="in KiB; both by default")
    parser.add_argument("--run", action="store_true", help="the words are a command of their own")
    parser.add_argument("words", nargs="*", help="for ctest, after --")
    options = parser.parse_args()
    cache = Cache(default_root())
    root = from_debian_for(cache, "arm64", [*group("build"), *group("arm")])
    build(root)
    ctest = ["ctest", "--test-dir", str(BUILD), "--output-on-failure", "-j2", "-E", LEFT_OUT, *options.words]
    command = ["sh", "-ec", PREPARE, "sh", *(options.words if options.run else ctest)]
    variables = {"DUCTILE_TEST_SLOWDOWN": "10", "HOME": "/root"}
    results = [
        run_in_guest(arm_guest(cache, root, pages), command, variables, 8 * 3600)
        for pages in options.pages or PROCESSORS
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, subprocess.CalledProcessError) as failure:
        sys.exit(str(failure))
