"""An emulated machine with Debian's kernel, which has RDMA and NFS. It sees this machine's files, and no network."""

import functools
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from tests.cluster.rig.packages import group, unpacked as rigs_packages
from tools.outside.cache import Cache, default_root
from tools.outside.commands import Failure, run
from tools.outside.packages import from_debian_with_needs

CHECKOUT = Path(__file__).resolve().parents[2]
FIRST_MODULES = ("virtio_pci", "9pnet_virtio", "9p", "overlay")
SHARE = "trans=virtio,version=9p2000.L,msize=512000"

# The machine's files lie under the packages' and under a layer in memory, so the guest changes none of them.
INIT = """#!/busybox sh
set -e
/busybox mkdir -p /bin /machine /layer /new
/busybox --install -s /bin
for module in /modules/*; do insmod "$module"; done
mount -t 9p -o {share},ro,cache=loose machine /machine
mount -t tmpfs layer /layer
mkdir /layer/upper /layer/work /layer/packages
mount --bind /machine{tree} /layer/packages
mount -t overlay -o lowerdir=/machine,upperdir=/layer/upper,workdir=/layer/work root /new
mount -t overlay -o lowerdir=/layer/packages/usr:/machine/usr usr /new/usr
mount -t devtmpfs dev /new/dev
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mkdir -p /new/dev/shm /new/dev/pts /new/scratch
for folder in run dev/shm scratch; do mount -t tmpfs memory /new/$folder; done
ln -s /proc/self/fd /new/dev/fd
cp /busybox /script /new/run
exec switch_root /new /bin/sh -c 'sh -e /run/script; echo "the guest ends with $?"; exec /run/busybox poweroff -f'
"""


@functools.cache
def packages() -> Path:
    tree = from_debian_with_needs(Cache(default_root()), "guest", group("guest"))
    (modules,) = tree.glob("usr/lib/modules/*")
    if not (modules / "modules.dep.bin").exists():
        kmod = shutil.which("kmod", path=f"{tree}/usr/bin:/usr/bin") or "kmod"
        run(["bash", "-c", 'exec -a depmod "$@"', "depmod", kmod, "-b", tree, modules.name], 300)
    return tree


def _make_initramfs(tree: Path, script: str, folder: Path) -> Path:
    (modules,) = tree.glob("usr/lib/modules/*")
    needs = dict(re.findall(r"^(\S+):(.*)", (modules / "modules.dep").read_text(), re.MULTILINE))
    ordered: list[str] = []

    def add(path: str) -> None:
        for needed in needs[path].split():
            add(needed)
        if path not in ordered:
            ordered.append(path)

    for path in needs:
        if Path(path).stem in FIRST_MODULES:
            add(path)
    root = folder / "root"
    (root / "modules").mkdir(parents=True)
    for index, path in enumerate(ordered):
        shutil.copy(modules / path, root / f"modules/{index:02}.ko")
    shutil.copy(tree / "usr/bin/busybox", root)
    (root / "script").write_text(script)
    (root / "init").write_text(INIT.format(share=SHARE, tree=shlex.quote(str(tree))))
    (root / "init").chmod(0o755)
    run(["sh", "-c", "./busybox find . | ./busybox cpio -o -H newc > ../initramfs"], 60, cwd=root)
    return folder / "initramfs"


def run_in_guest(command: Sequence[str], variables: Mapping[str, str], time_limit: float) -> bool:
    """Runs the command as root in the checkout, and passes on what it prints."""
    tree = packages()
    settings = {
        "PATH": "/usr/sbin:/usr/bin",
        "TMPDIR": "/scratch",
        "DUCTILE_RIG_PACKAGES": str(rigs_packages()),
        **variables,
    }
    words = ["env", *(f"{name}={value}" for name, value in settings.items()), *command]
    script = f"cd {shlex.quote(str(CHECKOUT))}\nulimit -l unlimited\n{shlex.join(words)}\n"
    [libraries] = tree.glob("usr/lib/*-linux-gnu")
    [kernel] = tree.glob("boot/vmlinuz-*")
    with tempfile.TemporaryDirectory(prefix="ductile-guest-") as name:
        emulator: list[str | Path] = ["timeout", str(time_limit), tree / "usr/bin/qemu-system-x86_64"]
        emulator += "-accel tcg -cpu max -smp 2 -m 4G -nic none -nodefaults -display none -serial stdio -no-reboot".split()
        emulator += ["-L", tree / "usr/share/qemu", "-L", tree / "usr/share/seabios", "-kernel", kernel]
        emulator += ["-initrd", _make_initramfs(tree, script, Path(name))]
        emulator += ["-append", "console=ttyS0 quiet loglevel=1 panic=-1 mitigations=off"]
        emulator += [
            "-virtfs",
            "local,path=/,mount_tag=machine,security_model=none,readonly=on,multidevs=remap",
        ]
        environment = {"LD_LIBRARY_PATH": str(libraries), "QEMU_MODULE_DIR": str(libraries / "qemu")}
        with subprocess.Popen(
            emulator,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            errors="replace",
        ) as guest:
            assert guest.stdout
            status = None
            for line in guest.stdout:
                if ending := re.search(r"the guest ends with (\d+)", line):
                    status = int(ending[1])
                elif status is None:
                    print(line, end="", flush=True)
    if status is None:
        raise Failure(f"the guest has crashed, or has not ended within {time_limit:g} s")
    return status == 0
