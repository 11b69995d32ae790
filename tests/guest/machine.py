"""An emulated machine with Debian's kernel. It sees this machine's files, and no network."""

import dataclasses
import functools
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from tests.cluster.rig.packages import group
from tools.outside.cache import Cache, default_root
from tools.outside.commands import Failure, run
from tools.outside.packages import from_debian_with_needs

CHECKOUT = Path(__file__).resolve().parents[2]
FIRST_MODULES = ("virtio_pci", "9pnet_virtio", "9p", "overlay")
SHARE = "trans=virtio,version=9p2000.L,msize=512000"

# The root lies under the packages' files and under a layer in memory, so the guest changes none of it.
INIT = """#!/busybox sh
set -e
/busybox mkdir -p /bin /machine /layer /new
/busybox --install -s /bin
for module in $(ls /modules); do insmod "/modules/$module"; done
mount -t 9p -o {share},ro,cache=loose machine /machine
mount -t tmpfs layer /layer
mkdir /layer/upper /layer/work /layer/packages /layer/checkout
mount --bind /machine{tree} /layer/packages
mount -t overlay -o lowerdir=/machine{root},upperdir=/layer/upper,workdir=/layer/work root /new
{mounts}
mkdir -p /new/dev /new/proc /new/sys /new/scratch /new/exchange
mount -t devtmpfs dev /new/dev
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mkdir -p /new/dev/shm /new/dev/pts
mount -t devpts terminals /new/dev/pts
mount -t 9p -o {share} exchange /new/exchange
for folder in run dev/shm scratch; do mount -t tmpfs memory /new/$folder; done
ln -s /proc/self/fd /new/dev/fd
for name in 0=stdin 1=stdout 2=stderr; do ln -s fd/${{name%=*}} /new/dev/${{name#*=}}; done
ip link set lo up
cp /busybox /script /new/run
exec switch_root /new /bin/sh -c 'sh -e /run/script; echo "the guest ends with $?"; exec /run/busybox poweroff -f'
"""
OVER_OWN_ROOT = "mount -t overlay -o lowerdir=/layer/packages/usr:/machine/usr usr /new/usr"
INTO_OTHER_ROOT = """mkdir -p /layer/checkout/upper /layer/checkout/work /new{checkout}
mount -t overlay -o lowerdir=/machine{checkout},upperdir=/layer/checkout/upper,workdir=/layer/checkout/work checkout /new{checkout}
"""


@dataclasses.dataclass(frozen=True)
class Guest:
    """`tree` has the guest's packages. It is the whole root of a guest of another architecture."""

    tree: Path
    kernel: Path
    modules: Path | None
    emulator: Sequence[str | Path]
    console: str = "ttyS0"
    has_own_root: bool = False


def find_modules(tree: Path) -> Path:
    (modules,) = tree.glob("usr/lib/modules/*")
    if not (modules / "modules.dep.bin").exists():
        kmod = shutil.which("kmod", path=f"{packages()}/usr/bin:/usr/bin") or "kmod"
        run(["bash", "-c", 'exec -a depmod "$@"', "depmod", kmod, "-b", tree, modules.name], 300)
    return modules


@functools.cache
def packages() -> Path:
    return from_debian_with_needs(Cache(default_root()), "guest", group("guest"))


def x86_guest(kernel_tree: Path | None = None, processor: str = "max") -> Guest:
    tree = packages()
    [libraries] = tree.glob("usr/lib/*-linux-gnu")
    [kernel] = (kernel_tree or tree).glob("boot/vmlinuz-*")

    def find(path: str | Path) -> Path:
        """The tree lacks what the machine has installed."""
        return tree / path if (tree / path).exists() else Path("/", path)

    modules = find(libraries.relative_to(tree) / "qemu")
    emulator: list[str | Path] = ["env", f"LD_LIBRARY_PATH={libraries}", f"QEMU_MODULE_DIR={modules}"]
    emulator += [find("usr/bin/qemu-system-x86_64"), "-cpu", processor]
    emulator += ["-L", find("usr/share/qemu"), "-L", find("usr/share/seabios")]
    return Guest(tree, kernel, find_modules(kernel_tree or tree), emulator)


def _list_first_modules(modules: Path) -> list[Path]:
    needs = dict(re.findall(r"^(\S+):(.*)", (modules / "modules.dep").read_text(), re.MULTILINE))
    ordered: list[str] = []

    def add(path: str) -> None:
        for needed in needs[path].split():
            add(needed)
        if path not in ordered:
            ordered.append(path)

    for path in needs:
        if Path(path).name.partition(".")[0] in FIRST_MODULES:
            add(path)
    return [modules / path for path in ordered]


def _make_initramfs(guest: Guest, script: str, folder: Path) -> Path:
    root = folder / "root"
    (root / "modules").mkdir(parents=True)
    for index, module in enumerate(_list_first_modules(guest.modules) if guest.modules else []):
        shutil.copy(module, root / f"modules/{index:02}{''.join(module.suffixes)}")
    shutil.copy(guest.tree / "usr/bin/busybox", root)
    (root / "script").write_text(script)
    tree = shlex.quote(str(guest.tree))
    mounts = (
        INTO_OTHER_ROOT.format(checkout=shlex.quote(str(CHECKOUT))) if guest.has_own_root else OVER_OWN_ROOT
    )
    (root / "init").write_text(
        INIT.format(share=SHARE, tree=tree, root=tree if guest.has_own_root else "", mounts=mounts)
    )
    (root / "init").chmod(0o755)
    pack = '"$0" find . | "$0" cpio -o -H newc > ../initramfs'
    run(["sh", "-c", pack, packages() / "usr/bin/busybox"], 60, cwd=root)
    return folder / "initramfs"


def run_in_guest(
    guest: Guest,
    command: Sequence[str],
    variables: Mapping[str, str],
    time_limit: float,
    exchange: Path | None = None,
) -> bool:
    """Runs the command as root in the checkout, and passes on what it prints. It can write to /exchange."""
    settings = {"PATH": "/usr/sbin:/usr/bin", "TMPDIR": "/scratch", **variables}
    words = ["env", *(f"{name}={value}" for name, value in settings.items()), *command]
    script = f"cd {shlex.quote(str(CHECKOUT))}\nulimit -l unlimited\n{shlex.join(words)}\n"
    with tempfile.TemporaryDirectory(prefix="ductile-guest-") as name:
        emulator: list[str | Path] = ["timeout", str(time_limit), *guest.emulator, "-kernel", guest.kernel]
        emulator += (
            "-accel tcg -smp 2 -m 4G -nic none -nodefaults -display none -serial stdio -no-reboot".split()
        )
        emulator += ["-initrd", _make_initramfs(guest, script, Path(name))]
        emulator += ["-append", f"console={guest.console} quiet loglevel=1 panic=-1 mitigations=off"]
        for share in ("path=/,mount_tag=machine,readonly=on", f"path={exchange or name},mount_tag=exchange"):
            emulator += ["-virtfs", f"local,{share},security_model=none,multidevs=remap"]
        with subprocess.Popen(
            emulator, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace"
        ) as machine:
            assert machine.stdout
            status = None
            for line in machine.stdout:
                if ending := re.search(r"the guest ends with (\d+)", line):
                    status = int(ending[1])
                elif status is None:
                    print(line, end="", flush=True)
    if status is None:
        raise Failure(f"the guest has crashed, or has not ended within {time_limit:g} s")
    return status == 0
