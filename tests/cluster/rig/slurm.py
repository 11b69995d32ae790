"""Slurm on the rig's hosts: the controller and one munged on the head, and a node on each of the others."""

import os
from collections.abc import Sequence
from pathlib import Path

from tests.cluster.rig.host import Host, eventually

CPUS_PER_NODE = 2
STAND_INS_FOR_GPUS = ("/dev/zero", "/dev/full", "/dev/random")


def configuration(folder: Path, head: str, nodes: Sequence[str], is_running: bool) -> dict[str, str]:
    """The files of /etc. The daemons keep their state in `folder`. If none runs, commands give up soon."""
    settings = f"""
        ClusterName=rig
        SlurmctldHost={head}
        SlurmUser=root
        AuthInfo=socket={folder}/munge
        StateSaveLocation={folder}/state
        SlurmdSpoolDir=/run/slurmd
        SlurmctldPidFile=/run/slurmctld.pid
        SlurmdPidFile=/run/slurmd.pid
        SlurmctldLogFile={folder}/slurmctld.log
        SlurmdLogFile={folder}/slurmd-%n.log
        MailProg=/bin/true
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        PropagateResourceLimits=NONE
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SlurmdParameters=config_overrides
        SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0,bf_interval=1
        ReturnToService=2
        MessageTimeout={10 if is_running else 1}
        EnforcePartLimits=ALL
        GresTypes=gpu
        NodeName={",".join(nodes)} CPUs={CPUS_PER_NODE} Gres=gpu:{len(STAND_INS_FOR_GPUS)}
        PartitionName=all Nodes=ALL Default=YES
    """
    gpus = "".join(f"Name=gpu File={file}\n" for file in STAND_INS_FOR_GPUS)
    return {
        "slurm/slurm.conf": settings,
        "slurm/gres.conf": gpus,
        "slurm/cgroup.conf": "CgroupPlugin=cgroup/v1\n",
    }


def start_controller(head: Host, folder: Path) -> None:
    key = folder / "munge.key"
    key.touch(mode=0o600)
    key.write_bytes(os.urandom(128))
    files = (f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "log", "pid", "seed"))
    head.run("munged", "--force", f"--socket={folder}/munge", *files)
    head.run("slurmctld")
    # A client that finds no controller waits a second before it tries again.
    eventually(lambda: head.run("ss", "--no-header", "--listening", "--tcp", "sport = 6817"), "slurmctld")


def start_node(host: Host) -> None:
    host.path("/run/slurmd").mkdir()
    host.run("slurmd")


def await_nodes(head: Host, count: int) -> None:
    def are_idle() -> bool:
        return head.run("sinfo", "--noheader", "--Node", "--format=%t").split() == ["idle"] * count

    eventually(are_idle, "Slurm's nodes", pause=0.1)
