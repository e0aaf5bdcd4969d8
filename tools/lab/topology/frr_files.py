# SPDX-License-Identifier: GPL-2.0-or-later
"""What a switch's /etc/frr asks for: which daemons, and which configuration."""

import re
import shlex
from pathlib import Path

from lab.topology.model import FRR_FOLDER, File, NodeSpec, Place, Refused, Topology

DAEMONS_FILE = f"{FRR_FOLDER}/daemons"
ALWAYS = ("mgmtd", "zebra", "staticd")
# Each of the other daemons, with a line that needs it.
OPTIONAL = {
    "bgpd": "router bgp", "bfdd": r"bfd|neighbor \S+ bfd", "ospfd": "router ospf",
    "ospf6d": "router ospf6", "isisd": "router isis", "ripd": "router rip",
    "ripngd": "router ripng", "pimd": "ip pim|router pim", "pim6d": "ipv6 pim|router pim6",
    "ldpd": "mpls ldp", "nhrpd": "ip nhrp", "eigrpd": "router eigrp", "babeld": "router babel",
    "pbrd": "pbr-map", "fabricd": "router openfabric", "vrrpd": "vrrp", "pathd": "traffic-eng",
    "sharpd": "sharp",
}


def configurations(node: NodeSpec) -> dict[str, File]:
    """By path: frr.conf, or else a file for each daemon."""
    vtysh = node.files.get(f"{FRR_FOLDER}/vtysh.conf")
    split = vtysh and re.search(rb"(?m)^\s*no\s+service\s+integrated", vtysh.content)
    integrated = f"{FRR_FOLDER}/frr.conf"
    paths = [f"{FRR_FOLDER}/{daemon}.conf" for daemon in (*ALWAYS, *OPTIONAL)]
    if integrated in node.files and not (split and node.files.keys() & paths):
        paths = [integrated]
    return {path: node.files[path] for path in paths if path in node.files}


def needed_daemons(node: NodeSpec) -> dict[str, Place]:
    needed: dict[str, Place] = {}
    for file in configurations(node).values():
        if b"\0" in file.content:
            raise Refused(f"{file.start}: this is not UTF-8 text; save it as that")
        for place, line in file.lines():
            for daemon, start in OPTIONAL.items():
                if re.match(f"(?:{start}) ", " ".join([*line.split(), ""])):
                    needed.setdefault(daemon, place)
    return needed


def assignments(file: File, topology: Topology) -> dict[str, tuple[str, Place]]:
    found = {}
    for place, line in file.lines():
        try:
            words = shlex.split(line, comments=True)
        except ValueError:
            words = [""]
        if len(words) == 1 and (match := re.fullmatch(r"(\w+)=([^$`]*)", words[0])):
            found[match[1]] = match[2], place
            if match[2] and match[1].endswith(("_instances", "_wrap")):
                topology.note(place, f"{match[1]} is ignored: each daemon runs once, by itself")
        elif words and words[0] != "!":
            topology.note(place, "this line is ignored: the lab reads only NAME=VALUE here")
    return found


def choose_daemons(node: NodeSpec, topology: Topology, programs: Path) -> dict[str, list[str]]:
    """Each daemon's options, in the order to start them."""
    needed = needed_daemons(node)
    if not configurations(node):
        topology.note(node.place, f"{node.name} has no frr.conf, so FRR starts unconfigured")
    if DAEMONS_FILE in node.files:
        values = assignments(node.files[DAEMONS_FILE], topology)
    else:
        values = {name: ("yes", place) for name, place in ({"bgpd": node.place} | needed).items()}

    daemons = list(ALWAYS)
    for name in OPTIONAL:
        value, place = values.get(name, ("no", node.place))
        if value not in ("", "no", "0"):
            if (programs / name).exists():
                daemons.append(name)
            else:
                topology.note(place, f"{name} is not started: this build of FRR has none")
        if name in needed and name not in daemons:
            topology.note(needed[name], f"this has no effect, as {name} does not run")

    def options(key: str) -> list[str]:
        return values[key][0].split() if key in values else []

    common = options("frr_global_options") + [f"-F{name}" for name in options("frr_profile")]
    return {name: common + options(f"{name}_options") for name in daemons}
