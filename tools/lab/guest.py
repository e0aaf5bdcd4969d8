# SPDX-License-Identifier: GPL-2.0-or-later
"""A virtual machine that runs this machine's programs on Debian's kernel, for its modules.

The guest sees the host's files, and what it writes to them stays in its own memory. Only its
folder is shared both ways. It has no network but the tap that it may be given. qemu emulates the
processor, so the guest needs no KVM, and is some ten times slower than the host.
"""

import itertools
import lzma
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lab.node import CommandFailed
from lab.wait import wait_until

TIMEOUT_S = 240.0
PASSED_ON = ("PATH", "PYTHON", "WEFT_", "TOPOTESTS_")
BOOT_MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay")

# Process 1 mounts the files, and then becomes a shell that reads commands from qemu's input.
INIT = """#!/busybox sh
set -e
/busybox --install -s /
export PATH=/
for module in /*.ko; do insmod $module; done

mkdir /host /memory /new
mount -t 9p -o trans=virtio,msize=512000,cache=loose,ro host /host
mount -t tmpfs tmpfs /memory
mkdir /memory/upper /memory/work
mount -t overlay -o lowerdir=/host,upperdir=/memory/upper,workdir=/memory/work overlay /new
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs devtmpfs /new/dev
mkdir /new/dev/pts /new/dev/shm
mount -t devpts devpts /new/dev/pts
ln -s /proc/self/fd /new/dev/fd
mount -t tmpfs tmpfs /new/run
mkdir -p /new/run/frr /new/usr/lib/modules /new{folder}
mount -o bind /host{modules} /new/usr/lib/modules
mount -t 9p -o trans=virtio,msize=512000 shared /new{folder}

{environment}
exec /switch_root /new /bin/bash -c 'until [ -e /dev/vport?p1 ]; do sleep 0.1; done
    bash </dev/vport?p1
    echo o >/proc/sysrq-trigger
    sleep infinity'
"""


@dataclass(frozen=True)
class Tap:
    """The guest's eth0: an open tap device, and the address to use on it."""

    descriptor: int
    mac: str


def why_unavailable() -> str | None:
    """The reason for a test to skip, if there is one."""
    return None if "WEFT_GUEST" in os.environ else "./dev fetches a guest kernel on x86 only"


class Job:
    """A command in a guest. Its errors are merged into its output."""

    def __init__(self, guest: "Guest", argv: Sequence[str], stem: Path) -> None:
        self.guest = guest
        self.argv = argv
        self.log = stem.with_suffix(".log")
        self.status = stem.with_suffix(".status")

    def output(self) -> str:
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def poll(self) -> int | None:
        status = self.status.read_text() if self.status.exists() else ""
        if status.endswith("\n"):
            return int(status)
        if self.guest.qemu.poll() is not None:
            console = (self.guest.folder / "console.log").read_text(errors="replace")
            raise RuntimeError(f"the guest has stopped:\n{console[-3000:]}")
        return None

    def wait(self, timeout_s: float = TIMEOUT_S) -> str:
        """Returns the output, or raises CommandFailed with it."""
        command = shlex.join(self.argv)
        wait_until(f"{command} in a guest", lambda: self.poll() is not None, timeout_s)
        if self.poll():
            raise CommandFailed(f"guest: {command}: {self.output().strip()}")
        return self.output()


class Guest:
    def __init__(self, qemu: "subprocess.Popen[bytes]", folder: Path) -> None:
        self.qemu = qemu
        self.folder = folder
        self.numbers = itertools.count(1)

    def start(self, *argv: str) -> Job:
        """Starts a command in the caller's working directory."""
        job = Job(self, argv, self.folder / f"{next(self.numbers)}-{Path(argv[0]).stem}")
        log, status, here = (shlex.quote(str(each)) for each in (job.log, job.status, Path.cwd()))
        line = f"(cd {here}; {shlex.join(argv)} </dev/null >{log} 2>&1; echo $? >{status}) &\n"
        assert self.qemu.stdin
        self.qemu.stdin.write(line.encode())
        return job

    def run(self, *argv: str, timeout_s: float = TIMEOUT_S) -> str:
        return self.start(*argv).wait(timeout_s)


def boot_modules(unpacked: Path, release: str) -> list[bytes]:
    """The contents of the modules that mount the host's files, in the order to load them."""
    argv = ["modprobe", "--show-depends", "--ignore-install", f"--dirname={unpacked}",
            f"--set-version={release}", "--all", *BOOT_MODULES]
    lines = subprocess.run(argv, check=True, capture_output=True, text=True).stdout.splitlines()
    paths = dict.fromkeys(Path(line.split()[1]) for line in lines if line.startswith("insmod "))
    return [lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            for path in paths]


def write_initrd(initrd: Path, unpacked: Path, release: str, folder: Path) -> None:
    variables = [f"{key}={value}" for key, value in os.environ.items() if key.startswith(PASSED_ON)]
    init = INIT.format(folder=shlex.quote(str(folder)),
                       modules=shlex.quote(str(unpacked / "usr/lib/modules")),
                       environment=shlex.join(["export", *variables]))
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        busybox = shutil.copy(unpacked / "usr/bin/busybox", root)
        (root / "init").write_text(init)
        (root / "init").chmod(0o755)
        for n, module in enumerate(boot_modules(unpacked, release)):
            (root / f"{n:02}.ko").write_bytes(module)
        subprocess.run([busybox, "cpio", "-o", "-H", "newc", "-F", initrd], cwd=root, check=True,
                       input="\n".join(os.listdir(root)), text=True, capture_output=True)


def qemu_argv(kernel: Path, initrd: Path, folder: Path, tap: Tap | None, memory_mb: int
              ) -> list[str]:
    def share(tag: str, path: Path, *more: str) -> list[str]:
        escaped = str(path).replace(",", ",,")
        options = f"local,mount_tag={tag},path={escaped},security_model=none,multidevs=remap"
        return ["-virtfs", ",".join([options, *more])]

    argv = [
        # Without -nodefaults, qemu would add a NIC that reaches the host's network.
        "qemu-system-x86_64", "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
        "-accel", "tcg", "-m", str(memory_mb), "-kernel", str(kernel), "-initrd", str(initrd),
        # A busy host upsets the kernel's checks of its timers.
        "-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check tsc=reliable",
        "-serial", f"file:{folder}/console.log", "-device", "virtio-rng-pci",
        "-chardev", "stdio,id=commands", "-device", "virtio-serial-pci",
        "-device", "virtserialport,chardev=commands",
        *share("host", Path("/"), "readonly=on"), *share("shared", folder),
    ]
    if tap:
        argv += ["-netdev", f"tap,id=nic,fd={tap.descriptor}",
                 "-device", f"virtio-net-pci,netdev=nic,mac={tap.mac},romfile="]
    return argv


@contextmanager
def booted(
    folder: Path, modules: Sequence[str] = (), *, tap: Tap | None = None, memory_mb: int = 1024
) -> Iterator[Guest]:
    """Yields a guest that has loaded these modules and those that they depend on.

    folder is made, and has the same path inside. It gets console.log and each command's output.
    """
    unpacked = Path(os.environ["WEFT_GUEST"]).resolve()
    kernel = next(unpacked.glob("boot/vmlinuz-*"))
    folder = folder.resolve()
    folder.mkdir(parents=True)
    initrd = folder / "initrd"
    write_initrd(initrd, unpacked, kernel.name.removeprefix("vmlinuz-"), folder)
    with open(folder / "console.log", "ab") as console, subprocess.Popen(
        qemu_argv(kernel, initrd, folder, tap, memory_mb), bufsize=0, stdin=subprocess.PIPE,
        stdout=console, stderr=console, pass_fds=[tap.descriptor] if tap else [],
    ) as qemu:
        try:
            guest = Guest(qemu, folder)
            guest.run("ip", "link", "set", "dev", "lo", "up")
            initrd.unlink()
            if wanted := [*modules, *["virtio_net"] * bool(tap)]:
                guest.run("modprobe", "--all", *wanted)
            yield guest
        finally:
            qemu.kill()
