"""Puts the rig together."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tests.cluster.rig import packages, slurm, ssh
from tests.cluster.rig.host import NAMESPACES, SYSTEM_PATH, Host
from tests.cluster.rig.network import Network
from tools.outside.commands import Failure

CHECKOUT = Path(__file__).resolve().parents[3]
HEAD = "head"
NOBODY = 65534
USERS = {"root": 0, "scientist": 61000, "nobody": NOBODY, "sshd": 61001, "_rpc": 61002}
PRIVATE_FOLDERS = (Path("/tmp"), Path("/dev/shm"), Path("/run"))


class Rig:
    """The hosts `head` and n1 to nN. They see the machine's files, but each has its own PRIVATE_FOLDERS.

    The checkout, `prefix` and the rig's own folder are the same everywhere, even within those. Commands start in
    `shared`, with `prefix`/bin on their path.
    """

    namespaces: Sequence[str] = NAMESPACES
    network_class = Network

    def __init__(self, prefix: Path, nodes: int, with_slurm: bool = False, visible: Sequence[Path] = ()):
        if os.geteuid() != 0:
            raise Failure("the rig needs root, to make namespaces")
        # The rig's other users must be able to read its files.
        os.umask(0o022)
        self._packages = packages.unpacked()
        self._with_slurm = with_slurm
        self.folder = Path(tempfile.mkdtemp(prefix="ductile-rig-")).resolve()
        self.shared = self.folder / "shared"
        self._visible = sorted({path.resolve() for path in (CHECKOUT, prefix, self.folder, *visible)})
        path = f"{prefix.resolve()}/bin:{self.folder}/bin:{SYSTEM_PATH}"
        variables = {"PATH": path, "HOME": str(self._home("root")), "LANG": "C.UTF-8"}
        self.node_names = [f"n{number}" for number in range(1, nodes + 1)]
        self.hosts = {
            name: Host(name, self.folder / "logs", self.shared, variables, self.namespaces)
            for name in (HEAD, *self.node_names)
        }
        self.head = self.hosts[HEAD]
        # The other hosts are nested in this one, so they end with it.
        self._switch = Host(
            "switch", self.folder / "logs", self.folder, {"PATH": SYSTEM_PATH}, self.namespaces
        )
        self.network = self.network_class(self._switch, list(self.hosts), self.folder)

    def __enter__(self) -> "Rig":
        try:
            self._bring_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for host in (*self.hosts.values(), self._switch):
            host.halt()

    def boot(self, name: str) -> None:
        """Starts a host, at first or after its crash."""
        host = self.hosts[name]
        host.boot(self._switch.entrance(), self._host_script(name))
        self.network.plug(host)
        ssh.start_server(host, "0.0.0.0" if "--net" in self.namespaces else self.network.address(name))
        if self._with_slurm and name == HEAD:
            slurm.start_controller(host, self.folder / "slurm")
        elif self._with_slurm:
            slurm.start_node(host)

    def crash(self, name: str) -> None:
        """As when the power fails, the host's connections end without a word to their peers."""
        self.network.unplug(name)
        self.hosts[name].halt()

    def _bring_up(self) -> None:
        self._write_files()
        # The shell removes the folder however this process ends.
        wrapper = ["sh", "-c", '"$@"; rm -rf "$0"', str(self.folder)]
        self._switch.boot(wrapper, self._switch_script())
        ssh.make_keys(
            self._switch, self.folder / "ssh", {user: self._home(name) for name, user in USERS.items()}
        )
        self.network.build()
        for name in self.hosts:
            self.boot(name)
        if self._with_slurm:
            slurm.await_nodes(self.head, len(self.node_names))

    def _home(self, user: str) -> Path:
        return self.folder / "home" / user

    def _write_files(self) -> None:
        for name in ("bin", "logs", "shared", "slurm", "ssh", "stage"):
            (self.folder / name).mkdir()
        self.folder.chmod(0o755)
        self.shared.chmod(0o777)
        etc = {
            "passwd": "".join(
                f"{name}:*:{user}:{user}::{self._home(name)}:/bin/bash\n" for name, user in USERS.items()
            ),
            "group": "".join(f"{name}:*:{user}:\n" for name, user in USERS.items()),
            "shadow": "",
            "hosts": self.network.hosts_file(),
            "nsswitch.conf": "passwd: files\ngroup: files\nshadow: files\nhosts: files\n",
            "resolv.conf": "",
            **ssh.configuration(self.folder / "ssh"),
            **slurm.configuration(self.folder / "slurm", HEAD, self.node_names, self._with_slurm),
        }
        for name, text in etc.items():
            file = self.folder / "etc" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

    def _switch_script(self) -> str:
        """Lays the rig's programs and settings over the machine's, which stay as they are."""
        overlays = [(self._packages, f"usr/{name}") for name in ("bin", "sbin", "lib")] + [
            (self.folder, "etc")
        ]
        lines = ["mount -n -t proc proc /proc"]
        for tree, name in overlays:
            lines += [f"cd {_quoted(tree)}", f"mount -n -t overlay -o lowerdir={name}:/{name} rig /{name}"]
        return "\n".join([*lines, *self._own_sysfs()])

    def _own_sysfs(self) -> list[str]:
        return ["mount -n -t sysfs sysfs /sys"] if "--net" in self.namespaces else []

    def _host_script(self, name: str) -> str:
        stage = self.folder / "stage"
        lines = [
            "mount -n -t proc proc /proc",
            *self._own_sysfs(),
            f"echo {name} >/proc/sys/kernel/hostname",
        ]
        for private in PRIVATE_FOLDERS:
            lines.append(f"mount -n -t tmpfs {name} {_quoted(stage)}")
            for kept in (path for path in self._visible if path.is_relative_to(private)):
                place = stage / kept.relative_to(private)
                lines.append(f"mount -n --bind --mkdir {_quoted(kept)} {_quoted(place)}")
            lines.append(f"mount -n --move {_quoted(stage)} {private}")
        return "\n".join(lines)


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))
