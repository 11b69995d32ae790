"""Disturbs a running solver again and again, and compares its answer with a serial run's."""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

# How long the job may show no sign of life.
PATIENCE = 60


class Job:
    def __init__(self, build: Path, folder: Path, mode: str, variables: dict[str, str]):
        self.build = build
        self.folder = folder
        self.name = f"soak-{os.getpid()}"
        self.events = folder / "events"
        self.events.touch()
        self.reader = self.events.open()
        self.failures = 0
        flags = ["--job", self.name, "--events", self.events, "--max-recoveries", "1000000", "-n", "4"]
        with (folder / "log").open("w") as log:
            self.launcher = subprocess.Popen(
                [build / "bin/mpiexec", *flags, build / "tests/system/solver", mode],
                cwd=folder,
                env={**os.environ, **variables},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def fail(self, reason: str):
        status = subprocess.run(
            [self.build / "bin/ductile", "status", self.name], capture_output=True, text=True
        )
        log = (self.folder / "log").read_text().splitlines()[-10:]
        raise SystemExit("\n".join([reason, status.stdout, *log]))

    def wait_until(self, condition: Callable[[], bool], what: str):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self.launcher.poll() is not None or time.monotonic() > deadline:
                self.fail(f"the job has ended or hangs, before {what}")
            time.sleep(0.001)

    def await_progress(self):
        saved = self.folder / "saved"
        with contextlib.suppress(FileNotFoundError):
            saved.rmdir()
        self.wait_until(saved.exists, "its next commit")

    def read_events(self):
        self.failures += self.reader.read().count('"event":"failure"')

    def kill_ranks(self, choices: random.Random):
        launcher = self.launcher.pid
        children = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()
        for pid in choices.sample(children, min(len(children), choices.choice((1, 1, 1, 2, 5)))):
            with contextlib.suppress(ProcessLookupError, FileNotFoundError):
                name, _, fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")
                if name.endswith("(solver") and int(fields.split()[1]) == launcher:
                    os.kill(int(pid), signal.SIGKILL)

    def resize(self, size: int, *flags: str):
        command = [
            self.build / "bin/ductile",
            "resize",
            self.name,
            str(size),
            "--timeout",
            str(PATIENCE),
            *flags,
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            self.fail(result.stderr)

    def finish(self) -> int:
        (self.folder / "stop").touch()
        try:
            answer = self.launcher.communicate(timeout=PATIENCE)[0]
        except subprocess.TimeoutExpired:
            self.fail("the job does not stop")
        if self.launcher.returncode != 0:
            self.fail(f"the job has ended with status {self.launcher.returncode}")
        steps = answer.split()[0]
        serial = subprocess.check_output([self.build / "tests/system/solver", "serial", steps], text=True)
        if answer != serial:
            self.fail(f"the answer is {answer!r}, and a serial run's is {serial!r}")
        return int(steps)


def kill(job: Job, count: int, choices: random.Random):
    while job.failures < count:
        time.sleep(choices.choice((0, 0.001, 0.004, 0.02)) * choices.random())
        job.kill_ranks(choices)
        # Mostly the next kill falls into the recovery. Now and then the job must show that it gets on.
        if choices.random() < 0.4:
            job.await_progress()
        job.read_events()


def resize(job: Job, count: int, choices: random.Random):
    for _ in range(count):
        job.resize(choices.randint(1, 8))


def force(job: Job, count: int, choices: random.Random):
    for _ in range(count):
        job.resize(choices.randint(1, 8), "--force")
        if choices.random() < 0.7:
            job.await_progress()


def main() -> None:
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="a build tree with its tests")
    parser.add_argument("--kills", type=int, default=10000, help="in each of the two modes")
    parser.add_argument("--resizes", type=int, default=1000, help="of each of the two kinds")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    reattaching = {"DUCTILE_TEST_REATTACH": "200"}
    runs = [
        ("sync", kill, options.kills, {}),
        ("async", kill, options.kills, {}),
        ("sync", kill, options.kills // 5, reattaching),
        ("elastic", resize, options.resizes, {}),
        ("elastic", resize, options.resizes // 5, reattaching),
        ("async", force, options.resizes, {}),
    ]
    for mode, disturb, count, variables in runs:
        print(
            f"seed {options.seed}: {mode}, {disturb.__name__} {count} times", *variables, end=": ", flush=True
        )
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if disturb is kill:
                (folder / "aim").touch()
            job = Job(options.prefix.resolve(), folder, mode, variables)
            try:
                job.wait_until((folder / "started").exists, "its start")
                disturb(job, count, random.Random(options.seed))
                print(f"the same answer as a serial run after {job.finish()} steps", flush=True)
            finally:
                job.launcher.kill()


main()
