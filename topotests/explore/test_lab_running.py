# SPDX-License-Identifier: GPL-2.0-or-later
"""A topology as a stranger would write it, running.

    h1 -- r1 == r2 -- lan -- h2        r1 has an frr.conf, and r2 a file for each daemon
"""

import json
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from lab.guest import why_unavailable
from lab.wait import eventually
from topotests.harness.lab_program import lab_in

TOPOLOGY = """\
name: stranger
topology:
  defaults: {kind: linux, image: alpine}
  nodes:
    r1:
      binds:
        - r1/frr.conf:/etc/frr/frr.conf
        - r1/daemons:/etc/frr/daemons:ro
      sysctls: {net.ipv4.ip_default_ttl: 77}
    r2:
      binds: [r2:/etc/frr]
      labels: {weft.backend: emu}
    lan: {kind: bridge}
    h1:
      binds: [data:/data, setup.sh:/setup.sh]
      env: {WORDS: 'two words; $$(not run)'}
      cmd: sh -c 'printenv WORDS >/tmp/words; sleep infinity'
      exec:
        - sh /setup.sh
        - no-such-program now
        - ip link add name odd type no-such-type
        - sh -c 'echo changed >/data/kept; rm /data/also-kept; hostname renamed'
    h2:
      ports: ["8080:80"]
      exec: [ip route replace default via 10.2.0.1]
      hostname: h_2
  links:
    - endpoints: [h1:eth1, r1:eth3]
    - endpoints: [r1:eth1, r2:eth1]
    - {endpoints: [r1:eth2, r2:eth2], mtu: 1500}
    - endpoints: [r2:eth3, lan:p1]
      ipv4: [10.2.0.1/24]
    - type: veth
      endpoints:
        - {node: lan, interface: p2}
        - {node: h2, interface: eth1, mac: "02:00:00:00:00:22", ipv4: 10.2.0.2/24}
"""
BGP = """\
router bgp 6500{n}
\tneighbor far peer-group
\tneighbor far remote-as external
\tneighbor far timers connect 1
\tneighbor eth1 interface peer-group far
\tneighbor eth2 interface peer-group far

\t# A comment
\taddress-family ipv4 unicast
\t\tnetwork 10.{n}.0.0/24
\texit-address-family
exit
"""
R1 = """\
frr defaults datacenter
interface eth1
 bandwidth 400000
interface eth2
 bandwidth 100000
interface eth3
 ip address 10.1.0.1/24
 ip adress 10.1.9.1/24
exit
""" + BGP.format(n=1)


def from_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


FILES = {
    "lab.yml": from_windows(TOPOLOGY),
    "r1/frr.conf": from_windows(R1),
    "r1/daemons": from_windows('bgpd=yes\nzebra_options=" -s 90000000 --daemon -A 127.0.0.1"\n'),
    "r2/bgpd.conf": "frr defaults datacenter\n" + BGP.format(n=2),
    "setup.sh": from_windows("ip address add 10.1.0.2/24 dev eth1\n"
                             "ip route replace default via 10.1.0.1\n"),
    "data/kept": "as it was",
    "data/also-kept": "",
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with lab_in(tmp_path_factory.mktemp("stranger"), FILES) as program:
        program.hostname = socket.gethostname()
        program.greeting = program("lab.yml", "--mode", "capacity")
        yield program


def paths(lab):
    route = json.loads(lab("vtysh", "r1", "-c", "show fabric route 10.2.0.0/24 json"))
    return {path["interface"]: path["speedBitsPerSec"] // 10**6 for path in route.get("paths", [])}


def expect_speeds(lab, **mbits):
    def check():
        assert paths(lab) == mbits

    eventually(check)


def test_what_is_not_honoured_is_named_by_its_line(lab):
    notes = dict(line.split(": ", 1) for line in lab.greeting.splitlines()
                 if line.startswith(("lab.yml:", "r1/", "r2/")))
    wanted = {
        "lab.yml:3": "images are ignored", "lab.yml:20": "no-such-program",
        "lab.yml:21": "this kernel lacks a type of device", "lab.yml:24": "ports is ignored",
        "r1/frr.conf:3": "bandwidth becomes 40", "r1/frr.conf:5": "bandwidth becomes 10",
        "r1/frr.conf:8": "FRR refuses this line: ip adress",
    }
    assert notes.keys() == wanted.keys()
    assert all(text in notes[place] for place, text in wanted.items()), notes
    assert "4 of 4 BGP neighbours" in lab.greeting


def test_the_nodes_have_their_settings(lab):
    assert lab("run", "r1", "sysctl", "-n", "net.ipv4.ip_default_ttl") == "77\n"
    assert lab("run", "h1", "cat", "/tmp/words") == "two words; $(not run)\n"
    link, = json.loads(lab("run", "h2", "ip", "-json", "link", "show", "eth1"))
    assert (link["address"], link["mtu"]) == ("02:00:00:00:00:22", 9500)
    assert lab("run", "h2", "uname", "-n") == "h_2\n"
    assert "emu" in lab("vtysh", "r2", "-c", "show fabric summary")
    lab("run", "h1", "ping", "-c1", "-w20", "clab-stranger-r2")


def test_packets_cross_in_the_ratio_of_the_links_real_rates(lab):
    expect_speeds(lab, eth1=40, eth2=10)

    def check():
        before = lab.sent("r1")
        assert ", 0 lost" in lab("send")
        fast, slow = (lab.sent("r1")[port] - before[port] for port in ("eth1", "eth2"))
        assert 0.77 < fast / (fast + slow) < 0.83

    eventually(check, 90)


def test_a_slowed_link_is_limited_and_weft_sees_its_rate(lab):
    def limits():
        return [json.loads(lab("run", node, "tc", "-json", "qdisc", "show", "dev", "eth1", "root"))
                [0]["options"]["rate"] for node in ("r1", "r2")]

    lab("slow", "r2", "eth1", "5M")
    assert limits() == [625_000] * 2
    expect_speeds(lab, eth1=5, eth2=10)
    lab("restore", "r1", "eth1")
    assert limits() == [5_000_000] * 2
    expect_speeds(lab, eth1=40, eth2=10)


def test_a_port_that_is_shut_takes_the_far_ends_carrier(lab):
    def expect_carrier(value):
        def check():
            assert lab("run", "r2", "cat", "/sys/class/net/eth2/carrier") == value

        eventually(check)

    lab("run", "r1", "ip", "link", "set", "eth2", "down")
    expect_carrier("0\n")
    lab("run", "r1", "ip", "link", "set", "eth2", "up")
    expect_carrier("1\n")
    expect_speeds(lab, eth1=40, eth2=10)


def test_a_node_cannot_change_the_machines_files_or_name(lab):
    assert lab("run", "h1", "sh", "-c", "cat /data/*; hostname") == "changed\nrenamed\n"
    assert {path.name: path.read_text() for path in (lab.folder / "data").iterdir()} == {
        "kept": "as it was", "also-kept": ""}
    assert socket.gethostname() == lab.hostname
    assert lab.attempt("run", "h1", "ls", str(lab.folder)).returncode

    # Of the folders that a node sees, this one is ours to write in.
    with tempfile.TemporaryDirectory(dir=os.environ["WEFT_CACHE"]) as folder:
        canary = Path(folder, "canary")
        canary.write_text("as it was")
        lab("run", "h1", "sh", "-ec", 'cat "$1"; echo changed >"$1"; touch "$1.new"', "sh", canary)
        assert [path.read_text() for path in Path(folder).iterdir()] == ["as it was"]


@pytest.mark.parametrize("script", [
    "test -w /proc/sys/vm/swappiness",
    "test -w /proc/sysrq-trigger",
    "test -w /sys/kernel/uevent_seqnum",
    "mount -o remount,bind,rw /proc",
    "umount --lazy /usr",
    "unshare --pid --fork mount -t proc proc /mnt",
    "unshare --cgroup true",
    "mknod /dev/another-null c 1 3",
    "find /dev -type b | grep .",
])
def test_a_node_has_no_way_to_the_kernels_settings_or_disks(lab, script):
    status = int(lab("run", "h1", "sh", "-c", f"({script}) >/dev/null 2>&1; echo $?"))
    # From 126 up, the program did not run or was killed.
    assert 0 < status < 126


def test_a_node_reaches_neither_our_processes_nor_our_network(lab):
    subprocess.run(["ip", "link", "set", "dev", "lo", "up"], check=True)
    with subprocess.Popen(["sleep", "987654"]) as ours, \
            socket.create_server(("127.0.0.1", 0)) as server:
        try:
            processes = lab("run", "h1", "ps", "ax")
            assert "sleep infinity" in processes and "987654" not in processes
        finally:
            ours.kill()
        knock = f"echo >/dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert "refused" in lab.attempt("run", "h1", "bash", "-c", knock).stdout


def test_ctrl_c_is_for_the_command_in_the_node(lab):
    script = "trap 'exit 7' INT; echo ready; while :; do sleep 0.1; done"
    with subprocess.Popen(["./dev", "lab", "run", "h1", "sh", "-c", script], cwd=lab.folder,
                          env=lab.environment, stdout=subprocess.PIPE,
                          start_new_session=True) as command:
        assert command.stdout.readline() == b"ready\n"
        os.killpg(command.pid, signal.SIGINT)
        assert command.wait() == 7


@pytest.mark.parametrize("arguments, message", [
    (["fail", "r1", "eth9"], "r1 has no port eth9; it has eth3, eth1, eth2"),
    (["run", "r9"], "there is no node r9"),
    (["vtysh", "h1"], "h1 does not run FRR"),
    (["slow", "r1", "eth1", "400G"], "not a whole rate from 1M to 1000M"),
    (["tcp", "h1"], "in pairs"),
    (["page"], "no controller"),
    (["lab.yml"], "already up"),
])
def test_a_bad_command_says_why(lab, arguments, message):
    result = lab.attempt(*arguments)
    assert result.returncode and message in result.stdout


def test_a_folder_that_is_not_a_labs_is_left_alone(tmp_path):
    theirs = {"state/logs/old.log": "theirs", "state/lab.json": "theirs"}
    with lab_in(tmp_path, theirs) as other:
        assert "logs is in the way" in other.attempt().stdout
    assert {name: (tmp_path / name).read_text() for name in theirs} == theirs


@pytest.mark.skipif(bool(why_unavailable()), reason=str(why_unavailable()))
def test_rdma_crosses_the_fabric_and_the_hosts_get_their_cables_back(lab):
    def fabric_bytes():
        sent = lab.sent("r1", "bytes")
        return sent["eth1"] + sent["eth2"]

    assert "4 queue pairs" in lab("rdma", "h1", "h2", "--background")
    before = fabric_bytes()

    def check():
        assert fabric_bytes() - before > 2_000_000

    eventually(check, 240)
    lab("stop")
    eventually(lambda: lab("run", "h1", "ping", "-c1", "-w5", "10.2.0.2"))
