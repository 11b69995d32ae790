"""The rig's two networks and their faults. The bridges are in a namespace that has no address and no way out."""

from collections.abc import Sequence
from pathlib import Path

from tests.cluster.rig.host import Host, eventually

# Ranges that are reserved for documentation. The names of hosts resolve to the first.
SUBNETS = ("192.0.2", "198.51.100")
INTERFACES = ("eth0", "eth1")


class Network:
    """Host NAME's interface ethN is the port NAME.N of the bridge netN."""

    def __init__(self, switch: Host, names: Sequence[str], folder: Path):
        self._switch = switch
        self._numbers = {name: number for number, name in enumerate(names, 1)}
        self._folder = folder
        # Rules of nftables, by the hosts that they are about.
        self._faults: dict[frozenset[str], list[str]] = {}

    def address(self, name: str, network: int = 0) -> str:
        return f"{SUBNETS[network]}.{self._numbers[name]}"

    def hosts_file(self) -> str:
        return "127.0.0.1 localhost\n" + "".join(f"{self.address(name)} {name}\n" for name in self._numbers)

    def build(self) -> None:
        self._ip([f"link add net{network} up type bridge" for network in range(len(SUBNETS))])

    def plug(self, host: Host) -> None:
        # The switch knows the host's first process by the last of its ids but one.
        status = Path(f"/proc/{host.pid}/status").read_text()
        pid = status.partition("NSpid:")[2].splitlines()[0].split()[-2]
        ports = []
        own = ["link set lo up"]
        for network, interface in enumerate(INTERFACES):
            # A host that boots again has the same hardware.
            hardware = f"02:00:00:00:{network:02x}:{self._numbers[host.name]:02x}"
            peer = f"peer name {interface} address {hardware} netns {pid}"
            ports.append(f"link add {host.name}.{network} up master net{network} type veth {peer}")
            own += [
                f"address add {self.address(host.name, network)}/24 dev {interface}",
                f"link set {interface} up",
            ]
        self._ip(ports)
        host.run("ip", "-batch", "-", stdin="\n".join(own))

    def unplug(self, name: str) -> None:
        self._ip([f"link delete {name}.{network}" for network in range(len(SUBNETS))])

    def cut(self, name: str, other: str | None = None) -> None:
        """Drops, in silence, all that a host sends or is sent, or only what it trades with one other."""
        if other is None:
            self._set_fault({name}, [f'iifname "{name}.*" drop', f'oifname "{name}.*" drop'])
        else:
            ways = ((name, other), (other, name))
            self._set_fault({name, other}, [f'iifname "{one}.*" oifname "{two}.*" drop' for one, two in ways])

    def lose(self, name: str, percent: float) -> None:
        """Drops so many of a host's packets, in each direction."""
        chance = f"numgen random mod 10000 >= {round((100 - percent) * 100)}"
        self._set_fault({name}, [f'{way} "{name}.*" {chance} drop' for way in ("iifname", "oifname")])

    def heal(self, *names: str) -> None:
        """Undoes the `cut` or `lose` of these hosts."""
        self._set_fault(set(names), [])

    def delay(self, name: str, milliseconds: float, jitter: float = 0) -> None:
        """Leads a host's first link through a slow wire for good. Not every kernel has netem."""
        near, far, bridge = f"wire-{name}", f"{name}.far", f"wire-{name}.net"
        hub = self._folder / f"{name}.hub"
        self._ip([f"tuntap add {tap} mode tap" for tap in (near, far)])
        self._switch.run("vde_switch", "--daemon", "--hub", "--tap", near, "--sock", hub)
        script = 'sleep infinity | wirefilter -v "$1:tap://$2" -d "$3"'
        self._switch.start("sh", "-c", script, "wire", hub, far, f"{milliseconds}+{jitter}")
        self._ip(
            [
                f"link add {bridge} up type bridge",
                f"link set {near} up master {bridge}",
                f"link set {far} up master net0",
            ]
        )
        for tap in (near, far):
            eventually(
                lambda: "LOWER_UP" in self._switch.run("ip", "link", "show", tap), f"the wire of {name}"
            )
        self._ip([f"link set {name}.0 master {bridge}"])

    def _set_fault(self, names: set[str], rules: list[str]) -> None:
        self._faults[frozenset(names)] = rules
        # A delayed packet crosses two bridges, and the faults apply only on the common one.
        lines = ["type filter hook forward priority 0", 'iifname "wire-*" accept', 'oifname "wire-*" accept']
        chain = "\n".join([*lines, *(rule for fault in self._faults.values() for rule in fault)])
        ruleset = f"flush ruleset\ntable bridge rig {{\nchain faults {{\n{chain}\n}}\n}}\n"
        self._switch.run("nft", "--file", "-", stdin=ruleset)

    def _ip(self, commands: list[str]) -> None:
        self._switch.run("ip", "-batch", "-", stdin="\n".join(commands))
