# SPDX-License-Identifier: GPL-2.0-or-later
"""BIRD, GoBGP and unpatched FRR as spines, each with a session for every address of its cables."""

import os
import socket
from pathlib import Path

from lab.clos import SPINE_ASN
from lab.fabric import FAMILIES
from lab.wait import TIMEOUT_S, wait_until

BIRD = """
log stderr all;
router id {router_id};
protocol device {{ }}
protocol kernel {{ ipv4 {{ export all; }}; }}
protocol kernel {{ ipv6 {{ export all; }}; }}
"""
# A bgpd that does not know its link-local address yet refuses an IPv6 session with an error,
# after which BIRD would wait for a minute.
BIRD_SESSION = """
protocol bgp {{
    local as {our_asn};
    neighbor {address} as {asn};
    connect delay time 1;
    error wait time 1, 1;
    ipv{address.version} {{ import all; export all; }};
}}
"""

GOBGP = """
[global.config]
as = {our_asn}
router-id = "{router_id}"
"""
GOBGP_SESSION = """
[[neighbors]]
[neighbors.config]
neighbor-address = "{address}"
peer-as = {asn}
"""

FRR = """
frr defaults datacenter
router bgp {our_asn}
 bgp router-id {router_id}
 no bgp default ipv4-unicast
"""
FRR_SESSION = """
 neighbor {address} remote-as {asn}
 address-family ipv{address.version} unicast
  neighbor {address} activate
 exit-address-family
"""
FRR_FOLDERS = ("/etc/frr", "/run/frr", "/var/lib/frr", "/var/tmp/frr")


def far_ends(net, name):
    return [net.fabric.far_end(port) for port in net.fabric.ports(name)]


def configuration(net, name, head, session):
    router_id = net.fabric.ports(name)[0].address(4).ip
    text = head.format(our_asn=SPINE_ASN, router_id=router_id)
    for far in far_ends(net, name):
        asn = net.fabric.switches[far.node].asn
        for address in far.addresses:
            text += session.format(our_asn=SPINE_ASN, address=address.ip, asn=asn)
    return text


def start_bird(net, name):
    node = net[name]
    config = node.logs / "bird.conf"
    config.write_text(configuration(net, name, BIRD, BIRD_SESSION))
    return [node.start("env", f"--chdir={node.logs}", "bird", "-f", "-l", log="bird.out")]


def start_gobgp(net, name):
    """It has no forwarding table of its own, so its node gets a static route to each host."""
    node = net[name]
    for far in far_ends(net, name):
        for port in net.fabric.downlinks(far.node):
            for family in FAMILIES:
                node.ip(f"route add {port.address(family).network} via {far.address(family).ip}")
    config = node.logs / "gobgpd.toml"
    config.write_text(configuration(net, name, GOBGP, GOBGP_SESSION))
    options = ["--pprof-disable", "--api-hosts=127.0.0.1:50051", f"--config-file={config}"]
    return [node.start("gobgpd", *options, log="gobgpd.out")]


def start_plain_frr(net, name):
    """Debian's package is only unpacked, so its libraries are not where it looks for them."""
    node, prefix, processes = net[name], Path(os.environ["WEFT_PLAIN_PREFIX"]), []
    libraries = "LD_LIBRARY_PATH=" + ":".join(map(str, prefix.glob("lib/*/frr")))
    for folder in FRR_FOLDERS:
        node.run("mount", "--mkdir", "-t", "tmpfs", "tmpfs", folder)
    node.path("/etc/frr/bgpd.conf").write_text(configuration(net, name, FRR, FRR_SESSION))
    for daemon in ("mgmtd", "zebra", "bgpd"):
        program = prefix / "lib/frr" / daemon
        # FRR 8 has no mgmtd.
        if program.exists():
            argv = ["env", libraries, str(program), "--log=stdout", "--vty_port=0"]
            processes.append(node.start(*argv, log=f"{daemon}.out"))
            wait_until(f"{daemon} on {name}", node.path(f"/run/frr/{daemon}.vty").exists)
    return processes


def ask_plain_frr(node, command):
    """As vtysh would, which needs the package's PAM file. An answer ends in 3 NULs and a status."""
    with socket.socket(socket.AF_UNIX) as vty:
        vty.settimeout(TIMEOUT_S)
        vty.connect(str(node.path("/run/frr/bgpd.vty")))
        vty.sendall(f"{command}\0".encode())
        answer = b""
        while answer[-4:-1] != bytes(3):
            part = vty.recv(4096)
            assert part, "bgpd has hung up"
            answer += part
    return answer[:-4].decode()
