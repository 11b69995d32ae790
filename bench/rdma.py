"""Counts the copies, system calls and packets of a message over soft-RoCE, in a guest, beside Open MPI."""

import argparse
import sys
from pathlib import Path

from bench import libraries
from bench.compiling import build_programs
from tests.guest.machine import run_in_guest, x86_guest
from tests.guest.rigs import RdmaRig
from tools.outside.cache import Cache, add_cache_option

UCX = (
    "--allow-run-as-root --bind-to none --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
    " --mca opal_common_ucx_tls any --mca opal_common_ucx_devices any --mca btl self"
    " --mca osc ucx -x UCX_TLS=rc_verbs,ud_verbs,self -x UCX_NET_DEVICES=rxe0:1 -n 2"
)
FLAGS = {"ductile": "-H n1,n2", "openmpi": UCX}


def count(options: argparse.Namespace) -> None:
    print("| Library | Call | Bytes | Copies | System calls | Packets |\n|---|---|--:|--:|--:|--:|")
    for name, flags in FLAGS.items():
        library = libraries.provide(name, options.prefix.resolve(), Cache(options.cache))
        programs = build_programs(library, Cache(options.output))
        with RdmaRig(library.prefix, 2, visible=[programs]) as rig:
            for host in rig.hosts.values():
                host.run("mount", "-t", "tracefs", "tracing", "/sys/kernel/tracing")
            Path("/sys/class/infiniband/rxe0/ports/1/hw_counters/lifespan").write_text("0")
            for line in rig.head.run("mpiexec", *flags.split(), programs / "counts").splitlines():
                print("|", libraries.TITLES[name], "|", " | ".join(line.split()), "|")


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m bench.rdma", description=__doc__)
    parser.add_argument("--prefix", type=Path, default=Path("build/release"), help="a built tree of Ductile")
    parser.add_argument("--output", type=Path, default=Path("build/bench").resolve(), metavar="DIR")
    parser.add_argument("--in-guest", action="store_true", help=argparse.SUPPRESS)
    add_cache_option(parser)
    options = parser.parse_args()
    if options.in_guest:
        count(options)
        return 0
    for name in FLAGS:
        library = libraries.provide(name, options.prefix.resolve(), Cache(options.cache))
        build_programs(library, Cache(options.output))
    command = [
        sys.executable,
        "-B",
        "-m",
        "bench.rdma",
        *sys.argv[1:],
        "--in-guest",
        f"--cache={options.cache}",
    ]
    return 0 if run_in_guest(x86_guest(), command, {"DUCTILE_RIG_TIME_LIMIT": "300"}, 900) else 1


if __name__ == "__main__":
    sys.exit(main())
