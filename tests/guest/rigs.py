"""The rig as it is in a guest: on soft-RoCE, or with its shared folder on NFS."""

import functools
import shlex
import subprocess
from pathlib import Path

from tests.cluster.rig.cluster import HEAD, Rig
from tests.cluster.rig.host import NAMESPACES, Host
from tests.cluster.rig.network import Network

RDMA_SUBNET = "203.0.113"
NFS_SERVER = "192.0.2.254"


def _shell(script: str) -> None:
    subprocess.run(["sh", "-e", "-c", script], check=True)


@functools.cache
def make_rdma_device() -> None:
    addresses = "\n".join(f"ip address add {RDMA_SUBNET}.{number}/24 dev rdma0" for number in range(1, 10))
    _shell(
        f"""
        modprobe -a crc32_generic dummy rdma_rxe rdma_ucm ib_uverbs
        ip link set lo up
        ip link add rdma0 up type dummy
        {addresses}
        rdma link add rxe0 type rxe netdev rdma0
        chmod a+rw /dev/infiniband/*
        """
    )


class _SharedNetwork(Network):
    """Soft-RoCE works only in the guest's first network namespace, so all hosts stay in that."""

    def address(self, name: str, network: int = 0) -> str:
        return f"{RDMA_SUBNET}.{self._numbers[name]}"

    def build(self) -> None:
        make_rdma_device()

    def plug(self, host: Host) -> None:
        pass

    def unplug(self, name: str) -> None:
        pass


class RdmaRig(Rig):
    """All hosts have the device rxe0. There can be only one such rig at a time, and its network has no faults."""

    namespaces = tuple(kind for kind in NAMESPACES if kind != "--net")
    network_class = _SharedNetwork

    def hide_device(self, name: str) -> None:
        for folder in ("/sys/class/infiniband", "/sys/class/infiniband_verbs", "/dev/infiniband"):
            self.hosts[name].run("mount", "-t", "tmpfs", "none", folder)


class NfsRig(Rig):
    """Each host is a client of its own, with its own caches. The test itself sees the server's files."""

    # Programs poll for the files that the test makes.
    options = "vers=4.2,acdirmin=2,acdirmax=2"
    # A client loses its locks so long after its crash, and also if it is starved for that long.
    lease_seconds = 10

    def boot(self, name: str) -> None:
        if name == HEAD and not self.head.pid:
            self._start_server()
        super().boot(name)
        self.mount(name, self.options)

    def mount(self, name: str, options: str) -> None:
        host = self.hosts[name]
        source = self.shared if "vers=3" in options else "/"
        script = 'umount "$3" 2>/dev/null; mount -t nfs -o "$1" "$2" "$3"'
        host.start(
            "sh", "-c", script, "mount", options, f"{NFS_SERVER}:{source}", self.shared, directory=Path("/")
        ).succeed()

    def crash(self, name: str) -> None:
        self._leave_server(name)
        super().crash(name)

    def _leave_server(self, name: str) -> None:
        # A client that is still mounted when its network goes would hang the end of its namespace.
        script = 'kill -KILL -1; umount -l "$0"; sync'
        self.hosts[name].start("sh", "-c", script, self.shared, directory=Path("/")).wait()

    def __exit__(self, *_: object) -> None:
        for name, host in self.hosts.items():
            if host.is_up:
                self._leave_server(name)
        super().__exit__()

    def _start_server(self) -> None:
        export = shlex.quote(f"*:{self.shared}")
        script = f"""
            modprobe -a nfsd nfsv3 nfsv4
            ip link set lo up
            ip address add {NFS_SERVER}/24 dev net0
            mount -t tmpfs none /run
            mount -t tmpfs --mkdir none /var/lib/nfs
            mkdir /run/rpcbind /var/lib/nfs/v4recovery
            touch /var/lib/nfs/etab /var/lib/nfs/rmtab
            mount -t nfsd nfsd /proc/fs/nfsd
            rpcbind
            exportfs -i -o rw,fsid=0,no_root_squash,no_subtree_check,insecure {export}
            rpc.mountd
            rpc.nfsd --grace-time 10 --lease-time {self.lease_seconds}
            echo Y > /proc/fs/nfsd/v4_end_grace || true
        """
        self._switch.run("sh", "-e", "-c", script)
