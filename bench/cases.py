"""The cases of the benchmark's table."""

import os

from bench.applications import Lammps, Petsc
from bench.case import KIB, MIB, Case
from bench.changes import Beside, ChangingJob, Rise
from bench.checkpoints import Checkpoints
from bench.hosts import Evacuation, LostHost, TwoHosts
from bench.libraries import OURS, PEERS
from bench.methods import Method, NeverSaved, OwnJob, StartUp
from bench.sweeps import size_in_words
from bench.targets import AtMost, Both, RatioAtMost, Target, TimesHardware, TimesOwn, TimesPeer
from bench.turns import SharedJob
from bench.undo_log import Appending, Overwriting


def _resource(name: str, title: str, request: str, limit: float, unit: str = "MiB") -> Case:
    return Case(name, title, request, AtMost(limit), OwnJob(ranks=2), unit, every_round=False)


def _transport_memory(name: str, block: str, request: str, gibibytes_needed: float) -> Case:
    title = f"transport memory of 256 ranks in total, all-to-all of {block}"
    method = OwnJob(ranks=256, gibibytes_needed=gibibytes_needed)
    # The peers stay out: 256 ranks that spin take many minutes on a few cores.
    return Case(name, title, request, AtMost(128), method, "MiB", libraries=OURS[:1], every_round=False)


def _threads(name: str, title: str, request: str, target: Target | None = None) -> Case:
    return Case(name, title, request, target, SharedJob(ranks=1))


def _changing(
    name: str,
    title: str,
    request: str,
    method: Method,
    target: Target | None = None,
    unit: str = "ms",
    peers: tuple[str, ...] = (),
) -> Case:
    """A case whose job loses or gains ranks. The peers are slow at that, so it gets only the first round."""
    return Case(name, title, request, target, method, unit, libraries=OURS + peers, every_round=False)


def _repair(name: str, title: str, request: str, ranks: int, jobs: int = 1) -> Case:
    return _changing(name, title, request, ChangingJob(ranks, jobs, with_ulfm=True), peers=("openmpi",))


def _flat(name: str, title: str, request: str, ranks: int, kibibytes: int) -> tuple[Case, ...]:
    def case(what: str, limit: int, unit: str) -> Case:
        return Case(
            f"{name}-{what}",
            f"rise in {what} over {title}",
            what,
            AtMost(limit),
            Rise(ranks, request),
            unit,
            libraries=OURS[:1],
            every_round=False,
        )

    return case("memory", kibibytes, "KiB"), case("descriptors", 0, "")


def _ours(
    name: str, title: str, request: str, target: Target | None, method: Method | SharedJob = SharedJob(2)
) -> Case:
    return Case(name, title, request, target, method, libraries=OURS)


def _store(suffix: str, mebibytes: int) -> tuple[Case, ...]:
    def case(name: str, title: str, target: Target | None) -> Case:
        title = f"{title} of 2 × {mebibytes} MiB"
        return _ours(f"store-{name}-{suffix}", title, f"store-{name}:{mebibytes * MIB}", target)

    target = TimesOwn(2, f"store-memcpy-{suffix}")
    return case("put", "put and commit", target), case("get", "get", target), case("memcpy", "memcpy", None)


def _in_region(mode: str, request: str) -> Case:
    title = f"8 B latency in a region, {mode.upper()}"
    return _ours(f"region-{mode}", title, request, TimesOwn(1.02, "latency-8"), OwnJob(ranks=2))


RECOVERY_CASES = (
    _changing(
        "recovery-restart",
        "recovery of 4 ranks; the peers' bare restart",
        "recovery:0",
        Beside(ours=ChangingJob(ranks=4, jobs=3), peers=StartUp(ranks=4, jobs_per_round=3)),
        Both(AtMost(10), TimesPeer(0.05)),
        peers=PEERS,
    ),
    _repair("recovery-4", "recovery of 4 ranks; Open MPI's ULFM repair", "recovery:0", ranks=4, jobs=3),
    _repair("recovery-32", "the same on 32 ranks", "recovery:0", ranks=32),
    _repair("recovery-128", "the same on 128 ranks", "recovery:0", ranks=128),
    _repair("recovery-1g", "the same on 4 ranks, for a rank of 1 GiB", "recovery:1024", ranks=4),
    _repair("recovery-ulfm", "ULFM repair of 4 ranks", "ulfm-repair:0", ranks=4, jobs=3),
    *_flat("recovery", "1,000 recoveries", "recovery-rise:1000", ranks=4, kibibytes=256),
    _in_region("sync", "region-latency:8:0"),
    _in_region("async", "region-latency:8:1"),
    *_store("1m", 1),
    *_store("64m", 64),
    *_flat("store", "10,000 commits", f"commit-rise:10000:{256 * KIB}", ranks=2, kibibytes=256),
)

RESIZING_CASES = (
    _changing(
        "resize-grow",
        "growing 2 ranks to 4; the peers' spawn and merge",
        "grow",
        ChangingJob(ranks=2, jobs=3),
        Both(AtMost(15), TimesPeer(0.1)),
        peers=PEERS,
    ),
    _changing("resize-spawn", "the same by spawn and merge", "spawn-and-merge", ChangingJob(ranks=2, jobs=5)),
    _changing("resize-pause", "pause of the old ranks in growing", "grow-pause:0", ChangingJob(2), AtMost(2)),
    _changing(
        "resize-pause-slow", "the same if newcomers take 100 ms", "grow-pause:100", ChangingJob(2), AtMost(2)
    ),
    _changing("resize-shrink", "shrinking 4 ranks to 2", "shrink", ChangingJob(ranks=2, jobs=3), AtMost(2)),
    _ours("resize-check", "MPIX_Comm_pset_changed", "pset-changed", TimesOwn(1.5, "allreduce-8")),
    *_flat("resize", "10,000 resizes", "resize-rise:10000", ranks=2, kibibytes=512),
    _changing("set-memory", "memory of a set of 128", "set-bytes:20000", ChangingJob(128), AtMost(64), "B"),
    _changing("dictionary-100", "dictionary operation", "dictionary:1", ChangingJob(1, 3), AtMost(100), "µs"),
    _changing(
        "dictionary-1m",
        "the same among a million keys",
        "dictionary:10000",
        ChangingJob(ranks=1),
        Both(AtMost(100), TimesOwn(1.1, "dictionary-100")),
        "µs",
    ),
)


def _checkpoints(suffix: str, mebibytes: int, every_round: bool) -> tuple[Case, ...]:
    def case(request: str, title: str, target: Target | None = None, unit: str = "s") -> Case:
        method = Checkpoints(ranks=2, mebibytes_per_rank=mebibytes)
        name = f"checkpoint-{request}{suffix}"
        return Case(name, title, request, target, method, unit, libraries=OURS[:1], every_round=every_round)

    return (
        case("save", f"checkpoint of 2 × {mebibytes:,} MiB", TimesOwn(1.2, f"checkpoint-write{suffix}")),
        case("stop", "the same with --stop", TimesOwn(1.2, f"checkpoint-write{suffix}")),
        case("write", "a plain write and fsync of that"),
        case("restart", "restart from it, from the disk", TimesOwn(1.5, f"checkpoint-read{suffix}")),
        case("restart-chain", "the same after 20 increments", TimesOwn(1.5, f"checkpoint-read{suffix}")),
        case("read", "a plain read of that"),
        case("increment", "bytes written after 1% has changed", AtMost(3), "%"),
        case("pause", "the job's pause then", None if suffix else AtMost(50), "ms"),
        case("pause-all", "its pause when all has changed", TimesOwn(2, f"checkpoint-memcpy{suffix}")),
        case("memcpy", "a memcpy of that"),
        case("memory", "rise in a rank's peak memory in that checkpoint", AtMost(32), "MiB"),
    )


def _writing(
    name: str, title: str, request: str, method: Method, target: Target | None = None, unit: str = "s"
) -> Case:
    return Case(name, title, request, target, method, unit, libraries=OURS[:1], every_round=False)


def _appending(size: str, bytes_per_write: int, open_flags: int = 0) -> tuple[Case, ...]:
    name = f"append-{bytes_per_write}{'-flagged' if open_flags else ''}"
    method = Appending(bytes_per_write, open_flags)
    title = f"appending 2 GiB in writes of {size}, never saved"
    return (
        Case(name, title, "unsaved", None, method, "s", libraries=(OURS[0], "mpich"), every_round=False),
        _writing(f"{name}-saved", "the same after a checkpoint", "saved", method, TimesOwn(1.05, name)),
    )


OVERWRITING = Overwriting(mebibytes=256, passes=4)
UNDO_LOG_CASES = (
    *_appending("4 KiB", 4 * KIB),
    *_appending("4 KiB with O_APPEND", 4 * KIB, os.O_APPEND),
    *_appending("64 KiB with O_APPEND", 64 * KIB, os.O_APPEND),
    _writing("overwrite", "overwriting 256 MiB four times, never saved", "unsaved", OVERWRITING),
    _writing("overwrite-saved", "the same after a checkpoint", "saved", OVERWRITING),
    _writing(
        "overwrite-copies", "its undo log, over the file's size", "copies", OVERWRITING, AtMost(1.001), "×"
    ),
)

NEVER_SAVED_CASES = (
    _ours(
        "unsaved-latency",
        "8 B latency with checkpoints set far away",
        "latency:8",
        TimesOwn(1.01, "latency-8"),
        NeverSaved(ranks=2),
    ),
    Case("compute", "a step of computing, with a poll and an allreduce", "compute:100000", TimesPeer(1.01)),
    _ours(
        "unsaved-compute",
        "the same with checkpoints set far away",
        "compute:100000",
        TimesOwn(1.01, "compute"),
        NeverSaved(ranks=2),
    ),
    Case(
        "library-set-up",
        "constructors of a rank's libraries, with the hooks",
        "library-set-up",
        None,
        OwnJob(2),
    ),
)


def _between_hosts(name: str, title: str, request: str, factor: float) -> Case:
    target = TimesPeer(factor, peers=("openmpi",))
    return Case(f"hosts-{name}", title, request, target, TwoHosts(), libraries=(*OURS, "openmpi"))


CLUSTER_CASES = (
    *(
        _between_hosts(f"{kind}-{size}", title.format(size_in_words(size)), f"{kind}:{size}{window}", 1.0)
        for kind, title, window in (
            ("latency", "{} latency between hosts", ""),
            ("stream", "{} stream between hosts, per message", ":8"),
        )
        for size in (8, KIB, 8 * KIB, 32 * KIB, 128 * KIB, MIB, 16 * MIB)
        if (kind, size) != ("stream", 8)
    ),
    _between_hosts("stream-8", "8 B stream between hosts, per message", "stream:8:64", 0.2),
    Case(
        "hosts-recovery",
        "recovery of 64 ranks on 16 hosts from the loss of one",
        "lose-host",
        AtMost(1000),
        LostHost(hosts=16, ranks_per_host=4, jobs=3),
        "ms",
        libraries=OURS[:1],
        every_round=False,
    ),
    *(
        Case(f"hosts-evacuation-{request}", title, request, None, Evacuation(2, 256), "s", libraries=OURS[:1])
        for request, title in (
            ("whole", "evacuation of 2 × 256 MiB"),
            ("stand", "the longest that the job stands still in it"),
        )
    ),
)

# The everyday operations of two ranks.
BASIC_CASES = (
    Case("latency-8", "8 B latency", "latency:8", TimesPeer(1)),
    Case("latency-1k", "1 KiB latency", f"latency:{KIB}", TimesPeer(1)),
    Case("latency-64k", "64 KiB latency", f"latency:{64 * KIB}", TimesPeer(0.7)),
    Case("latency-4m", "4 MiB latency", f"latency:{4 * MIB}", TimesPeer(0.7)),
    Case("stream-8", "8 B stream, window 64, per message", "stream:8:64", TimesPeer(1)),
    Case("stream-1m", "1 MiB stream, window 8, per message", f"stream:{MIB}:8", TimesPeer(1)),
    Case("barrier", "barrier", "barrier", TimesPeer(1)),
    Case("allreduce-8", "8 B allreduce", "allreduce:8", TimesPeer(1)),
    Case("allreduce-1m", "1 MiB allreduce", f"allreduce:{MIB}", TimesPeer(1)),
    Case("broadcast-64k", "64 KiB broadcast", f"broadcast:{64 * KIB}", TimesPeer(1)),
    Case("all-to-all-1k", "1 KiB all-to-all", f"all-to-all:{KIB}", TimesPeer(1)),
    Case("strided", "exchange of 16,384 strided doubles", "strided:16384", TimesPeer(1)),
    Case("fetch-and-add", "fetch-and-add with flush", "fetch-and-add", TimesPeer(1)),
    Case("dup-and-free", "communicator dup and free", "dup-and-free", TimesPeer(1)),
)
# The most for the geometric mean of their ratios.
BASIC_MEAN_LIMIT = 0.6


def _deep_queue(kind: str, title: str) -> Case:
    return Case(
        f"match-{kind}", f"match against 4,096 {title}, per message", f"match-{kind}:4096", TimesPeer(0.05)
    )


def _draining(kind: str, title: str) -> Case:
    return Case(
        f"drain-by-{kind}",
        f"draining 1,000,000 queued messages {title}, over 250,000",
        f"drain-by-{kind}:1000000:2",
        RatioAtMost(6),
        OwnJob(ranks=5),
        "×",
        libraries=OURS[:1],
    )


def _crowded(ranks: int, outclassed: tuple[str, ...] = ()) -> tuple[Case, ...]:
    def case(name: str, title: str, request: str) -> Case:
        title = f"{title} on {ranks} ranks"
        return Case(
            f"crowded-{ranks}-{name}", title, request, TimesPeer(1), SharedJob(ranks), outclassed=outclassed
        )

    return (
        case("barrier", "barrier", "barrier"),
        case("allreduce-8", "8 B allreduce", "allreduce:8"),
        case("allreduce-1m", "1 MiB allreduce", f"allreduce:{MIB}"),
        case("broadcast-8", "8 B broadcast", "broadcast:8"),
        case("broadcast-64k", "64 KiB broadcast", f"broadcast:{64 * KIB}"),
        case("all-to-all-1k", "1 KiB all-to-all", f"all-to-all:{KIB}"),
    )


def _long_lammps(name: str, title: str, *flags: str, most: float = 1.02) -> Case:
    target = TimesOwn(most, "lammps-long") if flags else None
    return Case(name, title, "30000", target, Lammps(2, flags), "s", libraries=("ductile-mpich",))


def _applications(ranks: int, steps: int) -> tuple[Case, ...]:
    """No prebuilt LAMMPS or PETSc has the standard ABI, and this LAMMPS has no build for Open MPI."""
    return (
        Case(
            f"lammps-{ranks}",
            f"LAMMPS on {ranks} ranks, {steps} steps",
            str(steps),
            TimesPeer(1),
            Lammps(ranks),
            "s",
            libraries=("ductile-mpich", "mpich", "intel"),
        ),
        Case(
            f"petsc-{ranks}",
            f"PETSc on {ranks} ranks, conjugate gradients",
            "-ksp_type cg -ksp_rtol 1e-12 -pc_type jacobi -solves 3",
            TimesPeer(1),
            Petsc(ranks),
            "ms",
            libraries=("ductile-mpich", *PEERS),
        ),
    )


CASES = (
    *BASIC_CASES,
    _deep_queue("posted", "posted receives"),
    _deep_queue("unexpected", "unexpected messages"),
    _draining("source", "from the last sender first"),
    _draining("tag", "from any source, last tag first"),
    Case(
        "latency-8-floor",
        "8 B latency beside the bare trip",
        "latency:8",
        TimesHardware(1.7),
        floor="bare-trip",
        libraries=OURS,
    ),
    Case(
        "latency-4m-floor",
        "4 MiB latency beside one memcpy",
        f"latency:{4 * MIB}",
        TimesHardware(1.6),
        floor=f"memcpy:{4 * MIB}",
        libraries=OURS,
        near_only=True,
    ),
    _ours(
        "latency-8-among-128",
        "8 B latency of a pair among 128 ranks",
        "pair-latency:8",
        TimesOwn(1.05, "latency-8"),
        OwnJob(ranks=128),
    ),
    *_crowded(3),
    *_crowded(8),
    *_crowded(32, outclassed=("mpich",)),
    Case("start-up-2", "start and end of a job of 2 ranks", "", TimesPeer(0.05), StartUp(ranks=2), "ms"),
    Case(
        "start-up-64",
        "the same of 64 ranks",
        "",
        TimesPeer(0.2),
        Beside(ours=StartUp(64, jobs_per_round=5), peers=StartUp(64, jobs_per_round=1)),
        "ms",
        every_round=False,
    ),
    *_applications(ranks=2, steps=500),
    *_applications(ranks=8, steps=300),
    _long_lammps("lammps-long", "LAMMPS on 2 ranks, 30,000 steps"),
    _long_lammps("lammps-long-saved", "the same, saved every 10 s", "--checkpoint-every", "10s"),
    # Runs differ by more than 2%. Twenty times the checkpoints may cost twenty times as much, which shows.
    _long_lammps(
        "lammps-long-saved-often", "the same, saved every 0.5 s", "--checkpoint-every", "0.5s", most=1.4
    ),
    _long_lammps("lammps-long-profiled", "the same with --profile", "--profile"),
    Case("put-8", "8 B put with flush", "put:8", TimesPeer(1)),
    Case("get-8", "8 B get with flush", "get:8", TimesPeer(1)),
    Case("put-1m", "1 MiB put with flush", f"put:{MIB}", TimesPeer(1), floor=f"memcpy:{MIB}"),
    Case("get-1m", "1 MiB get with flush", f"get:{MIB}", TimesPeer(1), floor=f"memcpy:{MIB}"),
    Case("created-fetch-and-add", "fetch-and-add with flush, created window", "created-fetch-and-add"),
    Case("created-put-8", "8 B put with flush, created window", "created-put:8"),
    Case("created-get-1m", "1 MiB get with flush, created window", f"created-get:{MIB}"),
    Case(
        "strided-write",
        "collective write of 4 MiB a rank, in alternating doubles",
        f"strided-write:{4 * MIB}:8",
        TimesPeer(1, peers=("mpich",)),
        # Open MPI needs many seconds for it.
        libraries=(*OURS, "mpich", "intel"),
    ),
    Case(
        "strided-write-1k",
        "the same in alternating blocks of 1 KiB",
        f"strided-write:{4 * MIB}:{KIB}",
        TimesPeer(1, peers=("mpich",)),
    ),
    _threads("thread-latency-8", "8 B latency between threads", "thread-latency:8", TimesOwn(1, "latency-8")),
    _threads(
        "thread-latency-4m",
        "4 MiB latency between threads",
        f"thread-latency:{4 * MIB}",
        TimesOwn(1, "latency-4m"),
    ),
    _threads(
        "thread-stream-8",
        "8 B stream between threads, per message",
        "thread-stream:8:64",
        Both(TimesOwn(1, "stream-8"), TimesPeer(0.2)),
    ),
    _threads("threadcomm-stream-8", "the same on a thread communicator", "threadcomm-stream:8:64"),
    _threads("one-communicator", "8 B to self, one thread", "own-communicators:1"),
    _threads(
        "two-communicators",
        "8 B to self, two threads with a communicator each",
        "own-communicators:2",
        TimesOwn(1.1, "one-communicator"),
    ),
    *_checkpoints("", 256, every_round=True),
    *_checkpoints("-large", 2560, every_round=False),
    Case(
        "checkpoint-drain",
        "drain of 8 busy ranks",
        "drain",
        AtMost(10),
        Checkpoints(8, 0),
        "ms",
        libraries=OURS[:1],
    ),
    *NEVER_SAVED_CASES,
    *UNDO_LOG_CASES,
    _resource("waiting-cpu", "processor use in a wait of 2 s", "waiting-cpu:2", 1, unit="%"),
    _resource("idle-memory", "private memory of an idle rank", "idle-memory", 4),
    Case(
        "idle-endpoint",
        "memory of an idle endpoint",
        "idle-endpoint:256",
        AtMost(64),
        OwnJob(ranks=1),
        "KiB",
        libraries=OURS,
        every_round=False,
    ),
    _resource("flood-8", "memory growth in a flood of 2,000,000 × 8 B", "flood:8:2000000", 16),
    _resource("flood-1k", "memory growth in a flood of 250,000 × 1 KiB", f"flood:{KIB}:250000", 16),
    _transport_memory("transport-memory-1k", "1 KiB", f"transport-memory:{KIB}:10", 3),
    _transport_memory("transport-memory-64k", "64 KiB", f"transport-memory:{64 * KIB}:2", 10),
    *RECOVERY_CASES,
    *RESIZING_CASES,
    *CLUSTER_CASES,
)
