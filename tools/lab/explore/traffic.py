# SPDX-License-Identifier: GPL-2.0-or-later
"""Traffic between the nodes of a running lab: single packets and TCP."""

import json
import socket
import subprocess
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from ipaddress import ip_interface
from pathlib import Path

from lab import probe
from lab.explore import cables
from lab.explore.state import Lab
from lab.fabric import Address
from lab.flows import ROCE_SOURCE_PORTS, Flow, random_flows
from lab.node import CommandFailed, Node, stop
from lab.report import print_shares, route_paths
from lab.topology.model import MANAGEMENT_PORT, Refused
from lab.wait import wait_until

FLOWS = 20_000
SEND_S = 4
# Of the probe's packets, this many a second fill about three quarters of 1 Mbit/s.
PACKETS_PER_MBIT = 1000


def addresses(lab: Lab, name: str, family: int) -> list[Address]:
    """Those of one interface: the loopback if it has any, and never the management port."""
    shown = json.loads(lab[name].run("ip", "-json", f"-{family}", "address"))
    for device in shown:
        port = device["ifname"]
        found = [ip_interface(f"{each['local']}/{each['prefixlen']}")
                 for each in device["addr_info"] if each["scope"] == "global"]
        if found and (port != MANAGEMENT_PORT or port in cables.rates(lab, name)):
            return sorted(found, key=lambda address: address.packed)
    raise Refused(f"{name} has no IPv{family} address in the fabric")


def usual_pair(lab: Lab) -> list[str]:
    leaves = {name: lab.fabric.far_end(port).node
              for name in lab.fabric.hosts for port in lab.fabric.ports(name)}
    for source, leaf in leaves.items():
        for target, other in leaves.items():
            if leaf != other:
                return [source, target]
    raise Refused("this lab has no two hosts on different switches")


def pairs_of(lab: Lab, names: Sequence[str]) -> list[tuple[str, str]]:
    pairs = [(lab[a].name, lab[b].name) for a, b in zip(names[::2], names[1::2])]
    if len(names) % 2 or any(source == target for source, target in pairs):
        raise Refused("name the nodes in pairs: a sender, and then another to receive")
    return pairs


def wanted_paths(lab: Lab, leaf: str, flow: Flow) -> dict[str, dict[str, float]]:
    """None where Weft's weights do not decide: with no mode, or for a pin or a colour."""
    with suppress(CommandFailed, KeyError):
        way = lab[leaf].show(f"fabric flow {flow}")
        if not way["class"]:
            return route_paths(lab, leaf, way["route"])
    return {}


def send(lab: Lab, names: Sequence[str], family: int) -> None:
    slowest = min((mbits for node in lab.nodes.values()
                   for mbits in cables.real_rates(node).values()), default=1)
    for source, target in pairs_of(lab, names or usual_pair(lab)):
        if not {source, target} <= lab.fabric.hosts.keys():
            raise Refused("send goes between hosts; use tcp for a node that runs FRR")
        sources = [str(each.ip) for each in addresses(lab, source, family)]
        destination = addresses(lab, target, family)[0]
        pace = slowest * PACKETS_PER_MBIT
        count = min(FLOWS, pace * SEND_S, len(sources) * len(ROCE_SOURCE_PORTS))
        flows = random_flows(sources, str(destination.ip), count)
        # Until each hop has resolved its neighbour, it holds only a few packets.
        probe.send(lab, source, flows[:200], pace)
        trace = probe.send(lab, source, flows, pace)
        nics = Counter(port for port in trace.ports(source) if port)
        if not nics:
            raise Refused(f"{source} has no way into the fabric for {destination.ip}")
        leaf = lab.fabric.far_end(lab.fabric.port(source, nics.most_common()[0][0])).node
        print(f"From {source} to {target}, {leaf} sends by:")
        print_shares(wanted_paths(lab, leaf, flows[0]), trace.neighbor_shares(leaf))
        print(f"  {count:,} flows, {trace.lost} lost")


def sockets(node: Node, state: str, port: int) -> int:
    return len(node.run("ss", "-Htn", "state", state, f"sport = {port}").splitlines())


def start_iperf(lab: Lab, source: str, target: str, family: int, options: list[str],
                cleanup: ExitStack) -> tuple["subprocess.Popen[bytes]", Path]:
    """Returns the client once it has connected or given up, and the file of its results."""
    sender, receiver = lab[source], lab[target]
    own, far = (str(addresses(lab, name, family)[0].ip) for name in (source, target))
    with receiver.socket(socket.AF_INET6, socket.SOCK_STREAM) as unused:
        unused.bind(("::", 0))
        port = unused.getsockname()[1]
    common = ["iperf3", f"--port={port}", "--interval=0"]
    server = receiver.start(*common, "--server", "--one-off", log="iperf3.log")
    cleanup.callback(stop, server)
    wait_until("iperf3 to listen", lambda: sockets(receiver, "listening", port))
    log = f"iperf3-{target}-{port}.json"
    client = sender.start(*common, f"--client={far}", f"--bind={own}", "--json",
                          "--connect-timeout=5000", *options, log=log)
    cleanup.callback(stop, client)
    wait_until("iperf3 to connect",
               lambda: client.poll() is not None or sockets(receiver, "established", port) > 1)
    return client, sender.logs / log


def goodput_mbits(source: str, target: str, log: Path) -> float:
    result = json.JSONDecoder().raw_decode(log.read_text())[0]
    if "error" in result:
        raise Refused(f"{source} to {target}: {result['error']}")
    return float(result["end"]["sum_received"]["bits_per_second"]) / 1e6


def tcp(lab: Lab, names: Sequence[str], family: int, streams: int, seconds: int) -> None:
    options = [f"--parallel={streams}", f"--time={seconds}"]
    with ExitStack() as cleanup:
        runs = []
        for pair in pairs_of(lab, names):
            client, log = start_iperf(lab, *pair, family, options, cleanup)
            if client.poll() is not None:
                goodput_mbits(*pair, log)
            runs.append((pair, client, log))
        print(f"Sending {len(runs) * streams} TCP streams.", flush=True)
        for (source, target), client, log in runs:
            client.wait()
            print(f"{source} to {target}: {goodput_mbits(source, target, log):.1f} Mbit/s")
