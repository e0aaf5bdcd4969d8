# SPDX-License-Identifier: GPL-2.0-or-later
"""FRR and Weft on a switch of a topology."""

import os
import re
import shlex
import time
from collections.abc import Mapping
from pathlib import Path

from lab.explore.container import Container
from lab.explore.state import Lab
from lab.topology.frr_files import DAEMONS_FILE, choose_daemons, configurations
from lab.topology.model import FRR_FOLDER, File, NodeSpec, Refused, Topology
from lab.wait import wait_until

# From the last session that came up, so that a busy machine is slow and not wrong.
SESSIONS_TIMEOUT_S = 30
# Routes have gone round when no session has taken in a prefix for this long.
QUIET_S = 1.0
# When a line that opens a block is refused, so are all those inside it.
QUOTED_LINES = 3


def start(node: Container, spec: NodeSpec, name: str, socket: str, argv: list[str]) -> None:
    """An option may tell the daemon to detach, and then its first process exits with 0."""
    process = node.start(*argv, log=f"{name}.log")
    wait_until(f"{name} on {node.name}", lambda: (node.sockets / socket).exists() or process.poll())
    if process.poll():
        log = (node.logs / f"{name}.log").read_text(errors="replace").strip()
        lines = spec.files[DAEMONS_FILE].lines() if DAEMONS_FILE in spec.files else []
        place = next((at for at, line in lines if line.startswith(f"{name}_options")), spec.place)
        raise Refused(f"{place}: {name} did not start on {node.name}: {log[-500:]}")


def daemons_file(daemons: Mapping[str, list[str]]) -> bytes:
    """So that FRR's own scripts restart just what the lab started."""
    lines = ["vtysh_enable=yes"]
    for name, options in daemons.items():
        lines += [f"{name}=yes", f"{name}_options={shlex.quote(' '.join(options))}"]
    return "".join(f"{line}\n" for line in lines).encode()


def configure(node: Container, path: str, file: File, topology: Topology) -> None:
    result = node.attempt(*node.inside("vtysh", "--inputfile", path))
    lines = file.lines()
    numbers = sorted({int(n) for n in re.findall(r"(?m)^line (\d+):", result.stdout)})
    refused = [lines[n - 1] for n in numbers if 0 < n <= len(lines)]
    for place, text in refused[:QUOTED_LINES]:
        topology.note(place, f"FRR refuses this line: {text.strip()}")
    if rest := [place for place, _ in refused[QUOTED_LINES:]]:
        topology.note(rest[0], f"FRR also refuses line {', '.join(str(at.line) for at in rest)}")
    (node.logs / "vtysh.log").write_text(result.stdout)
    if result.returncode and not refused:
        topology.note(file.start, f"FRR refuses part of this: {' '.join(result.stdout.split())}")


def start_switch(node: Container, spec: NodeSpec, topology: Topology, backend: str) -> None:
    programs = Path(os.environ["WEFT_PREFIX"], "lib/frr")
    daemons = choose_daemons(spec, topology, programs)
    for name in daemons.keys() & {"zebra", "bgpd"}:
        if not any(word.endswith("weft") for word in daemons[name]):
            daemons[name] += ["-M", "weft"]
    vtysh = f"{FRR_FOLDER}/vtysh.conf"
    node.install({vtysh: spec.files.get(vtysh, File(b"", spec.place)),
                  DAEMONS_FILE: File(daemons_file(daemons), spec.place)})
    node.run(*node.inside("chown", "-R", "frr:frr", FRR_FOLDER))
    for name, options in daemons.items():
        argv = node.inside(str(programs / name), "--log=stdout", *options)
        start(node, spec, name, f"{name}.vty", argv)
    start(node, spec, "weft-shim", "weft-shim.sock",
          ["weft-shim", *node.frr_options, "--backend", backend])
    for path, file in configurations(spec).items():
        configure(node, path, file, topology)


def set_mode(lab: Lab, mode: str) -> None:
    line = "no bgp fabric mode" if mode == "off" else f"bgp fabric mode {mode}"
    for name in lab.fabric.switches:
        config = lab[name].vtysh("show running-config")
        for router in re.findall(r"(?m)^router bgp \S+$", config):
            lab[name].configure(router, line)


def sessions(lab: Lab) -> dict[str, tuple[str, int]]:
    """The state of each end of a BGP session, and how many prefixes it has taken in."""
    found = {}
    for name in lab.fabric.switches:
        has_bgpd = (lab[name].sockets / "bgpd.vty").exists()
        for vrf, peers in lab[name].show("bgp vrf all neighbors").items() if has_bgpd else ():
            for peer, facts in peers.items():
                if isinstance(facts, dict) and not facts.get("adminShutDown"):
                    families = facts.get("addressFamilyInfo", {}).values()
                    label = f"{name} to {peer}" + f" in {vrf}" * (vrf != "default")
                    found[label] = (facts.get("bgpState", "unknown"),
                                    sum(each.get("acceptedPrefixCounter", 0) for each in families))
    return found


def wait_for_sessions(lab: Lab) -> list[str]:
    """Returns what to tell the user. A design may well have a session that never comes up."""
    deadline = time.monotonic() + SESSIONS_TIMEOUT_S
    before = None
    most = 0
    while True:
        now = sessions(lab)
        down = [f"  {name} is {state}"
                for name, (state, _) in now.items() if state != "Established"]
        if len(now) - len(down) > most:
            most, deadline = len(now) - len(down), time.monotonic() + SESSIONS_TIMEOUT_S
        if (not down and now == before) or time.monotonic() > deadline:
            return [f"{len(now) - len(down)} of {len(now)} BGP neighbours are established.", *down]
        before = now
        time.sleep(QUIET_S)
