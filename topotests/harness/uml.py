# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs tests under user-mode Linux when the host's kernel lacks a kind of device.

Tests marked needs_link_type("vrf table 1") run as usual where "ip link add type vrf table 1"
works. Elsewhere those of each module are replaced by one test, which boots user-mode Linux on the
host's file system and runs pytest on them there.
"""

import functools
import os
import shlex
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

KERNEL = "linux.uml"
INSIDE = "WEFT_UNDER_UML"
PASSED_ON = ("PATH", "PYTHON", "WEFT_", "TOPOTESTS_")
TIMEOUT_S = 900

# The daemons' sockets and changes of owner do not work on hostfs, so they get memory to write to.
INIT = """#!/bin/bash
{environment}
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mkdir -p /dev/pts
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
for folder in /run /etc/frr /var/lib/frr /var/log {folder}/memory; do
    mount -t tmpfs tmpfs $folder
done
mkdir -p /run/frr /run/modules/lib
ln -s /usr/lib/uml/modules /run/modules/lib/modules
modprobe --dirname /run/modules --all ipv6 veth sch_ingress cls_bpf {modules}
cd {checkout}
{pytest} --rundir={folder}/memory >{folder}/pytest.log 2>&1
echo $? >{folder}/status
cp -r {folder}/memory {folder}/logs
sync
# Power off. If process 1 merely exits, the kernel panics and dumps core.
{python} -c 'import ctypes; ctypes.CDLL(None).reboot(0x4321FEDC)'
"""


@functools.cache
def kernel_has(link_type):
    command = ["unshare", "--net", "ip", "link", "add", "name", "trial", "type", *link_type.split()]
    result = subprocess.run(command, capture_output=True, text=True)
    # Only a kernel that has VLAN interfaces asks which port this one is to be on.
    return result.returncode == 0 or "link not specified" in result.stderr


def link_types(item):
    return {marker.args[0] for marker in item.iter_markers("needs_link_type")}


def missing_link_types(item):
    return {link_type.split()[0] for link_type in link_types(item) if not kernel_has(link_type)}


def boot(folder, pytest_argv, modules, directory, timeout_s=TIMEOUT_S):
    """Runs pytest inside. It leaves pytest.log in folder, and "status" unless the kernel failed."""
    (folder / "memory").mkdir(parents=True)
    variables = {key: value for key, value in os.environ.items() if key.startswith(PASSED_ON)}
    variables |= {INSIDE: "1", "TMPDIR": f"{folder}/memory"}
    init = folder / "init"
    init.write_text(
        INIT.format(
            environment=shlex.join(["export", *map("=".join, variables.items())]),
            folder=shlex.quote(str(folder)),
            modules=" ".join(modules),
            python=shlex.quote(sys.executable),
            checkout=shlex.quote(str(directory)),
            pytest=shlex.join(pytest_argv),
        )
    )
    init.chmod(0o755)

    options = ["mem=1G", "rootfstype=hostfs", "rw", "con=null", "con0=null,fd:1"]
    with open(folder / "console.log", "w") as console:
        # A session of its own, as it signals its whole process group when it halts.
        subprocess.run(
            [KERNEL, *options, f"init={init}", f"uml_dir={folder}"],
            stdin=subprocess.DEVNULL,
            stdout=console,
            stderr=console,
            timeout=timeout_s,
            start_new_session=True,
        )


def run_inside(items, config):
    wanted = set().union(*map(link_types, items))
    modules = sorted(f"rtnl-link-{link_type.split()[0]}" for link_type in wanted)
    lacking = " ".join(sorted(set().union(*map(missing_link_types, items))))
    assert INSIDE not in os.environ, f"user-mode Linux has no {lacking} device either"
    if not shutil.which(KERNEL):
        pytest.skip(f"this kernel has no {lacking} device, and {KERNEL} is not installed")

    folder = Path(config.option.rundir, f"uml.{items[0].path.stem}")
    command = [sys.executable, "-m", "pytest", "-p", "topotests.harness.plugin"]
    boot(folder, command + [item.nodeid for item in items], modules, config.rootpath)
    if not (folder / "status").exists():
        pytest.fail((folder / "console.log").read_text()[-3000:], pytrace=False)
    output = (folder / "pytest.log").read_text()
    if (folder / "status").read_text().strip() != "0":
        pytest.fail(output, pytrace=False)
    print(output)


def stand_in(module, items):
    def test(pytestconfig):
        run_inside(items, pytestconfig)

    return pytest.Function.from_parent(module, name="test_under_user_mode_linux", callobj=test)


def divert(items):
    """The tests to run on this kernel. Those that boot another come first, as they take longest."""
    diverted = [item for item in items if missing_link_types(item)]
    by_module = groupby(diverted, lambda item: item.getparent(pytest.Module))
    stand_ins = [stand_in(module, list(group)) for module, group in by_module]
    return stand_ins + [item for item in items if item not in diverted]
