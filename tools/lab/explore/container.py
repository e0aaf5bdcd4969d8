# SPDX-License-Identifier: GPL-2.0-or-later
"""A node that can run a stranger's commands as root, and change nothing outside itself.

Its root has every capability, but only in a user namespace. Its files are this machine's /usr and
/etc under a layer in memory. The mounts are made before it enters the user namespace, and so the
kernel does not let it undo them.

Loading eBPF takes the real root. So weft-shim, like the lab's own tools, joins only the node's
network, and runs from the machine's files, which the node cannot replace. It meets the node's
daemons in /run/frr/NODE, which is the node's /run/frr.
"""

import io
import os
import shutil
import subprocess
import tarfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from lab.node import CommandFailed, Node
from lab.topology.model import File

SOCKETS = Path("/run/frr")
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"

# Arguments: the holder's process id, the folder of sockets, FRR's prefix, and the folders to show.
BUILD_ROOT = r"""
read -r pid _ </proc/self/stat
exec 3<"/proc/$1/ns/user"
sockets=$2 prefix=$3
shift 3
umask 022
memory=/run/frr/.memory
mount -t tmpfs -o size=512m,mode=755,nodev tmpfs $memory
mkdir $memory/root
mount --bind $memory/root $memory/root
cd $memory/root

for folder; do
    layer=$(mktemp -d -p $memory)
    mkdir -p ".$folder" $layer/upper $layer/work
    env --chdir="$folder" mount -t overlay \
        -o nodev,lowerdir=.,upperdir=$layer/upper,workdir=$layer/work overlay "$PWD$folder"
done
for link in /bin /sbin /lib*; do
    ln -s usr$link .
done
mkdir -p dev proc sys root home mnt opt run/frr etc/frr var/lib/frr var/log/frr
# A folder that is shown may lie in one of these.
mkdir -p tmp var/tmp run/lock
chmod 1777 tmp var/tmp run/lock
ln -s ../run var/run
mount --bind "$sockets" run/frr
mount -t tmpfs -o size=64m,mode=755,nodev tmpfs etc/frr
chown frr:frr etc/frr var/lib/frr var/log/frr

mount -t tmpfs -o size=64m,mode=755 tmpfs dev
mkdir dev/pts dev/net
mkdir -m 1777 dev/shm
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev
mknod -m 666 dev/net/tun c 10 200
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s /proc/self/fd pts/ptmx dev
ln -s fd/0 dev/stdin; ln -s fd/1 dev/stdout; ln -s fd/2 dev/stderr

# Of the kernel's settings, only those of the node's own network can be written.
mount -t proc proc proc
mount -t sysfs sysfs sys
mount --bind proc/sys/net proc/sys/net
mount --bind sys/devices/virtual/net sys/devices/virtual/net
mount -o remount,bind,ro proc
mount -o remount,bind,ro sys

pivot_root . mnt
umount --lazy /mnt
cd /
# Where the commands that were written for FRR's image and for Alpine expect them.
[ "$prefix" = /usr ] || { rm -rf /usr/lib/frr; ln -s "$prefix/lib/frr" /usr/lib/frr; }
ln -sf dash /usr/bin/ash
# By ignoring SIGCHLD, process 1 reaps the daemons that detach.
exec nsenter --user=/proc/self/fd/3 unshare --mount \
    sh -c "echo $pid; exec env -i --ignore-signal=CHLD sleep infinity 3<&- >&- 2>&-"
"""


class Container(Node):
    """Node's methods run the machine's programs in the node's network. inside() is for the rest."""

    def __init__(self, name: str, pid: int, logs: Path, init_pid: int,
                 environment: Mapping[str, str]) -> None:
        super().__init__(name, pid, logs, pathspace(name))
        self.init_pid = init_pid
        self.environment = environment
        self.sockets = SOCKETS / pathspace(name)

    def inside(self, *argv: str) -> list[str]:
        """The node's variables come last, so that they act on nothing outside it."""
        settings = {"TERM": os.environ.get("TERM", "dumb"), **self.environment}
        return ["env", "-i", "nsenter", f"--target={self.init_pid}", "--user", "--mount", "--pid",
                "--net", "--uts", "--ipc", "/usr/bin/env", "--default-signal=INT", "--",
                *(f"{name}={value}" for name, value in settings.items()), *argv]

    def vtysh_argv(self, *lines: str) -> list[str]:
        return self.inside("vtysh", *(word for line in lines for word in ("-c", line)))

    def install(self, files: Mapping[str, File], folders: Iterable[str] = ()) -> None:
        """They are unpacked inside, where no link can lead to the machine's files."""
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for path in folders:
                entry = tarfile.TarInfo(f".{path}")
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                tar.addfile(entry)
            for path, file in files.items():
                entry = tarfile.TarInfo(f".{path}")
                entry.size, entry.mode = len(file.content), file.mode
                tar.addfile(entry, io.BytesIO(file.content))
        argv = self.inside("/usr/bin/tar", "-xm", "--keep-directory-symlink", "--no-overwrite-dir")
        result = subprocess.run(argv, input=archive.getvalue(), capture_output=True)
        if result.returncode:
            raise CommandFailed(f"{self.name}: {result.stderr.decode(errors='replace').strip()}")


def pathspace(name: str) -> str:
    """FRR's -N takes no dot."""
    return name.replace(".", "+")


def prepare_keeper() -> None:
    """Guards what the nodes share with the keeper."""
    # It is their standard input, through which they could change its mode.
    subprocess.run(["mount", "--bind", "-o", "ro", os.devnull, os.devnull], check=True)
    # No link that a node leaves among the sockets may be followed.
    SOCKETS.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755,size=256m,nodev,nosuid,nosymfollow",
                    "tmpfs", SOCKETS], check=True)
    (SOCKETS / ".memory").mkdir()


def first_line(name: str, *argv: str) -> tuple[int, str]:
    """Starts a process that stays. Returns its id and the line that it prints when it is ready."""
    process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    if not process.stdout or not (line := process.stdout.readline()):
        raise CommandFailed(f"cannot make the namespaces of {name}, which take user namespaces "
                            "and overlayfs")
    return process.pid, line


def create(name: str, hostname: str, environment: Mapping[str, str], logs: Path) -> Container:
    holder, _ = first_line(name, "unshare", "--user", "--net", "--uts", "--ipc",
                           "sh", "-c", "echo; exec sleep infinity")
    for ids in ("uid_map", "gid_map"):
        Path(f"/proc/{holder}/{ids}").write_text("0 0 65536")
    # In a cgroup namespace of its own, a node could mount the lab's cgroup and write to it.
    # hostname(1) would refuse a name such as leaf_1.
    subprocess.run(["nsenter", f"--target={holder}", "--user", "--uts", "sh", "-ec",
                    'echo 0 >/proc/sys/user/max_cgroup_namespaces; '
                    'printf %s "$1" >/proc/sys/kernel/hostname', "sh", hostname], check=True)
    sockets = SOCKETS / pathspace(name)
    sockets.mkdir()
    shutil.chown(sockets, "frr", "frr")
    logs.mkdir()

    prefix = os.environ["WEFT_PREFIX"]
    shown = ["/usr", "/etc", *filter(None, [os.environ.get("WEFT_CACHE")])]
    _, init = first_line(name, "nsenter", f"--target={holder}", "--net", "--uts", "--ipc",
                         "unshare", "--mount", "--pid", "--fork", "sh", "-ec", BUILD_ROOT, "sh",
                         str(holder), str(sockets), prefix, *shown)
    usual = {"PATH": f"{prefix}/bin:{SYSTEM_PATH}", "HOME": "/root", "HOSTNAME": hostname}
    return Container(name, holder, logs, int(init), usual | dict(environment))
