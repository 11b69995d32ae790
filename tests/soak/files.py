"""Disturbs a job that churns files, and compares the tree that it leaves with an undisturbed run's."""

import argparse
import collections
import contextlib
import json
import os
import random
import re
import shutil
import signal
import stat
import subprocess
import tempfile
import time
from pathlib import Path

RANKS = 3
TIME_LIMIT = 120
LOCAL_SHELL = Path(__file__).resolve().parents[1] / "launcher/local_shell.sh"


def describe(tree: Path) -> dict[str, tuple[int, bytes]]:
    """The mode and the contents of everything but the checkpoints."""
    found = {}
    for path in tree.rglob("*"):
        if path.relative_to(tree).parts[0] != "saved":
            mode = path.lstat().st_mode
            is_file, is_link = stat.S_ISREG(mode), stat.S_ISLNK(mode)
            contents = path.read_bytes() if is_file else os.readlink(bytes(path)) if is_link else b""
            found[str(path.relative_to(tree))] = (mode, contents)
    return found


def lay_out(tree: Path, seed: int) -> None:
    """Files that are older than the job, which a return to its start must bring back."""
    choices = random.Random(seed)
    for folder in ["common", *(f"rank-{rank}" for rank in range(RANKS))]:
        (tree / folder / "d0").mkdir(parents=True)
        for name in ("f0", "f1", "d0/f2"):
            (tree / folder / name).write_bytes(choices.randbytes(choices.randrange(200_000)))


class Trial:
    def __init__(self, build: Path, scratch: Path, seed: int, steps: int):
        self.build, self.scratch, self.seed = build, scratch, seed
        self.choices = random.Random(seed)
        self.name = f"churn-{os.getpid()}"
        self.program = [build / "tests/system/file_churn", str(seed), str(steps)]
        spread = ["--launcher-exec", LOCAL_SHELL, "--iface", "lo", "-H", "localhost,far-a,far-b"]
        self.hosts = spread if seed % 3 == 0 else []
        self.tree = scratch / "disturbed"
        self.log = scratch / "log"
        self.originals: dict[Path, dict[str, tuple[int, bytes]]] = {}
        self.done: collections.Counter[str] = collections.Counter()

    def launch(self, *flags: str) -> None:
        line = ["--job", self.name, "-n", str(RANKS), "--checkpoint-dir", "saved", "--checkpoint-keep", "3"]
        line += ["--resume", "--on-failure", "restart", *flags]
        with self.log.open("a") as log:
            self.job = subprocess.Popen(
                [self.build / "bin/mpiexec", *line, *self.hosts, *self.program],
                cwd=self.tree,
                env={**os.environ, "CHURN_PAUSE": "2000", "PWD": str(self.tree)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def ductile(self, *words: str | Path) -> str:
        command = [self.build / "bin/ductile", *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT).stdout

    def end_launcher(self) -> None:
        self.job.kill()
        if self.job.wait() not in (0, -signal.SIGKILL, 75):
            raise AssertionError(f"the job has ended with {self.job.returncode}")

    def save(self) -> None:
        self.ductile("checkpoint", self.name)

    def kill_rank(self) -> None:
        ranks = json.loads(self.ductile("status", self.name, "--json") or '{"ranks": [{"pid": null}]}')[
            "ranks"
        ]
        with contextlib.suppress(ProcessLookupError):
            if pid := self.choices.choice(ranks)["pid"]:
                os.kill(pid, signal.SIGKILL)

    def kill_launcher(self) -> None:
        self.end_launcher()
        self.launch()

    def kill_everything(self) -> None:
        """As a scheduler does at the time limit, so that no log is sealed."""
        family, index = [self.job.pid], 0
        while index < len(family):
            with contextlib.suppress(OSError):
                os.kill(family[index], signal.SIGSTOP)
                for children in Path(f"/proc/{family[index]}/task").glob("*/children"):
                    family += map(int, children.read_text().split())
            index += 1
        for pid in reversed(family):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.kill_launcher()

    def kill_restarts(self) -> None:
        for _ in range(4):
            self.kill_launcher()
            time.sleep(self.choices.uniform(0, 0.06))

    def stop(self) -> None:
        self.ductile("checkpoint", self.name, "--stop")
        self.kill_launcher()

    def return_to_older(self) -> None:
        self.end_launcher()
        self.await_rest()
        found = json.loads(self.ductile("inspect", self.tree / "saved", "--json"))["checkpoints"]
        usable = [str(one["number"]) for one in found if one["whole"] and not one["obstacle"]]
        self.launch(*(["--from", self.choices.choice(usable)] if usable else []))

    def relocate(self) -> None:
        self.end_launcher()
        self.await_rest()
        target = self.scratch / f"place-{sum(self.done.values())}"
        how = self.choices.choice([["mv"], ["cp", "-a"], ["cp", "-RP", "--preserve=mode"]])
        subprocess.run([*how, self.tree, target], check=True)
        if self.tree.exists():
            self.originals[self.tree] = describe(self.tree)
        self.tree = target
        self.launch()

    def await_rest(self) -> None:
        """Waits until nothing has a file in the tree open, as the recorders have until they have sealed."""

        def is_in_use() -> bool:
            for link in [*Path("/proc").glob("[0-9]*/fd/*"), *Path("/proc").glob("[0-9]*/cwd")]:
                with contextlib.suppress(OSError):
                    if link.readlink().is_relative_to(self.tree):
                        return True
            return False

        deadline = time.monotonic() + TIME_LIMIT
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                if not is_in_use():
                    return
            time.sleep(0.01)
        raise AssertionError(f"something still uses {self.tree}")

    def run(self, disturbances: int) -> None:
        calm = self.scratch / "calm"
        for tree in (calm, self.tree):
            lay_out(tree, self.seed)
        mpiexec = [self.build / "bin/mpiexec", "-n", str(RANKS)]
        subprocess.run([*mpiexec, *self.program], cwd=calm, check=True, timeout=TIME_LIMIT)
        kinds = [self.save] * 4 + [self.kill_rank] * 3
        kinds += [self.kill_launcher, self.kill_restarts, self.stop, self.return_to_older, self.relocate]
        kinds += [self.kill_everything]
        self.launch()
        try:
            for _ in range(disturbances):
                time.sleep(self.choices.uniform(0.03, 0.25))
                # A job that has finished would start afresh on its own results.
                if self.job.poll() is not None or self.progress() > 0.8:
                    break
                disturb = self.choices.choice(kinds)
                disturb()
                self.done[disturb.__name__] += 1
            if self.job.wait(TIME_LIMIT) != 0:
                raise AssertionError(f"the job has ended with {self.job.returncode}")
        finally:
            self.job.kill()
        if warning := re.search("warning: (?!.*taken back to a time before it).*", self.log.read_text()):
            raise AssertionError(warning[0])
        for tree, expected in {**self.originals, self.tree: describe(calm)}.items():
            found = describe(tree)
            if differing := sorted(
                name for name in found | expected if found.get(name) != expected.get(name)
            ):
                raise AssertionError(f"these differ in {tree.name}: {', '.join(differing)}")

    def progress(self) -> float:
        with contextlib.suppress(FileNotFoundError):
            return (self.tree / "log").read_bytes().count(b"\n") / int(self.program[-1])
        return 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tests.soak.files", description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="a build tree with its tests")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="the first")
    parser.add_argument("--seeds", type=int, default=150)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--disturbances", type=int, default=20, help="at most, in each run")
    options = parser.parse_args()
    for seed in range(options.seed, options.seed + options.seeds):
        scratch = Path(tempfile.mkdtemp(prefix="ductile-churn-")).resolve()
        trial = Trial(options.prefix.resolve(), scratch, seed, options.steps)
        try:
            trial.run(options.disturbances)
        except (AssertionError, subprocess.SubprocessError) as failure:
            raise SystemExit(f"{trial.log.read_text()}seed {seed}: {failure}; see {scratch}") from None
        print(f"seed {seed}: the same tree after {dict(trial.done)}", flush=True)
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
