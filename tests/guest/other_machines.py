"""Saves a job under Linux 6.1 on a processor without AVX, and takes it to 6.12 and back, each on a later one."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.cluster.rig.packages import group
from tests.guest.machine import run_in_guest, x86_guest
from tools.outside.cache import Cache, default_root
from tools.outside.packages import from_debian_with_needs

RUN = Path("/scratch/run")
# The shared folder would round the files' times.
ARCHIVE = "/exchange/run.tar"
EXPECTED = "waiting for 1\nLinux 6.12\nwaiting for 2\nLinux 6.1.\ntail\n"


def travel(prefix: str) -> bool:
    later_kernel = from_debian_with_needs(Cache(default_root()), "later-kernel", group("later-kernel"))
    guests = [
        x86_guest(processor="Westmere"),
        x86_guest(later_kernel, "SandyBridge,-x2apic,-tsc-deadline"),
        x86_guest(),
    ]
    with tempfile.TemporaryDirectory(prefix="ductile-travel-") as name:
        for leg, guest in enumerate(guests):
            command = [sys.executable, "-B", "-m", "tests.guest.other_machines", prefix, str(leg)]
            if not run_in_guest(guest, command, {}, 600, Path(name)):
                return False
        log = Path(name, "log").read_text()
    print(f"the job that has changed machines has printed {log!r}")
    return log == EXPECTED


def run_leg(prefix: Path, leg: int) -> None:
    """In a guest."""
    ductile = prefix / "bin/ductile"
    command: list[str | Path] = [ductile, "restart", "trip.checkpoint"]
    RUN.mkdir()
    if leg == 0:
        script = '{ "$0"; echo tail; } | tee "log-$PMI_RANK"'
        command = [ductile, "run", "-n", "2", "--job", "trip", "--checkpoint-patience", "2m"]
        command += ["bash", "-c", script, prefix / "tests/system/travelling"]
    else:
        subprocess.run(["tar", "-xf", ARCHIVE, "-C", RUN], check=True)
        (RUN / f"go-{leg}").touch()
    with subprocess.Popen(command, cwd=RUN, stdout=subprocess.PIPE, text=True) as job:
        assert job.stdout
        for line in job.stdout:
            for flags in ([], ["--stop"]) if line.startswith("waiting") else ():
                subprocess.run([str(ductile), "checkpoint", "trip", *flags], check=True)
    if job.returncode != (0 if leg == 2 else 75):
        sys.exit(f"the job has ended with {job.returncode}")
    subprocess.run(["tar", "--format=posix", "-cf", ARCHIVE, "-C", RUN, "."], check=True)
    shutil.copy(RUN / "log-0", "/exchange/log")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=run_leg.__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("leg", type=int)
    options = parser.parse_args()
    run_leg(options.prefix.resolve(), options.leg)
