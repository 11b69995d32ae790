"""OpenSSH on the rig's hosts. Every user may log in anywhere as anyone, with a key that is made for the rig."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from tests.cluster.rig.host import Host, eventually

OTHER_PORT = 2222


def configuration(folder: Path) -> dict[str, str]:
    """The files of /etc. The keys are in `folder`."""
    server = f"""
        Port 22
        Port {OTHER_PORT}
        HostKey "{folder}/key"
        AuthorizedKeysFile "{folder}/key.pub"
        PidFile /run/sshd.pid
        StrictModes no
        PasswordAuthentication no
    """
    # The default exchange of keys takes much longer.
    client = f"""
        KexAlgorithms curve25519-sha256
        GlobalKnownHostsFile "{folder}/known_hosts"
    """
    return {"ssh/sshd_config": server, "ssh/ssh_config": client}


def make_keys(switch: Host, folder: Path, homes: Mapping[int, Path]) -> None:
    """`homes` has the users' directories, by their ids."""
    key = folder / "key"
    switch.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    (folder / "known_hosts").write_text("* " + key.with_suffix(".pub").read_text())
    for user, home in homes.items():
        (home / ".ssh").mkdir(parents=True)
        os.chown(shutil.copy(key, home / ".ssh/id_ed25519"), user, user)


def start_server(host: Host, address: str) -> None:
    host.path("/run/sshd").mkdir()
    host.run("/usr/sbin/sshd", "-o", f"ListenAddress={address}", "-E", host.logs / f"{host.name}.sshd")
    eventually(host.path("/run/sshd.pid").exists, f"sshd on {host.name}", pause=0.002)
