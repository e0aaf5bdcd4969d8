# SPDX-License-Identifier: GPL-2.0-or-later
"""How much of a steady stream is lost when a link on its path fails."""
import socket
import time
from contextlib import ExitStack, suppress

from bench.common.ports import take_down
from bench.common.report import CannotMeasure
from lab import probe
from lab.clos import leaf_spine
from lab.fabric import Fabric
from lab.flows import ROCE_PORT, Flow
from lab.network import Network
from lab.node import BACKEND
from lab.sockets import SO_RCVBUFFORCE, SO_SNDBUFFORCE, UDP_NO_CHECK6_RX
from lab.wait import NotYet, eventually

PACKETS_PER_S = 5000
PAYLOAD_BYTES = 58
ETHERNET_BYTES = 14
QUIET_S = 0.3


def primary_and_backup(*, colored: bool, backend: str = BACKEND) -> Fabric:
    """spine1 is the primary: by its colour, or else by FRR's own "weight"."""
    fabric = leaf_spine(spines=2, links_per_leaf=(1, 1))
    for name, switch in fabric.switches.items():
        switch.weft, switch.backend = colored, backend
        if colored and name.startswith("leaf"):
            switch.bgp_lines += [f"neighbor to-spine{n} fabric-color {n}" for n in (1, 2)]
            switch.bgp_lines += ["bgp fabric advertise 10.0.0.0/8 color 1 backup 2"]
        elif colored:
            switch.bgp_lines += [f"neighbor fabric fabric-color {name[-1]}"]
        elif name == "leaf1":
            switch.bgp_lines += ["neighbor to-spine1 weight 100"]
    return fabric


def check_carried_by(network: Network, spine: str) -> None:
    flows = probe.flows_between(network.fabric, "host1", "host2", 4, 20)
    trace = probe.send(network, "host1", flows)
    if trace.lost or set(trace.ports("leaf1")) != {f"to-{spine}"}:
        raise NotYet(f"{spine} does not carry the traffic")


def loss_ms(network: Network, node: str, port: str) -> float:
    """Takes down one end of the cable from leaf1 to spine1, in the middle of the stream."""
    eventually(network.check_converged)
    eventually(lambda: check_carried_by(network, "spine1"))
    flow = probe.flows_between(network.fabric, "host1", "host2", 4, 1)[0]
    try:
        lost_ms = stream_loss_ms(network, flow, node, port)
        eventually(lambda: check_carried_by(network, "spine2"))
    finally:
        network.forgive_flaps()
        network.set_link(node, port, up=True)
    return lost_ms


def stream_loss_ms(network: Network, flow: Flow, node: str, port: str, seconds: float = 1.5
                   ) -> float:
    """Sends a flow from host1 to host2, and takes the port down as it starts."""
    packets, packet = round(seconds * PACKETS_PER_S), flow.packet(bytes(PAYLOAD_BYTES))
    with ExitStack() as cleanup:
        sender = network["host1"].socket(flow.family, socket.SOCK_RAW, socket.IPPROTO_RAW)
        receiver = network["host2"].socket(flow.family, socket.SOCK_DGRAM)
        cleanup.enter_context(sender).setsockopt(socket.SOL_SOCKET, SO_SNDBUFFORCE, 256 << 20)
        cleanup.enter_context(receiver).setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 256 << 20)
        # RoCEv2 has no UDP checksum.
        receiver.setsockopt(socket.SOL_UDP, UDP_NO_CHECK6_RX, 1)
        receiver.bind((flow.destination, ROCE_PORT))
        receiver.settimeout(QUIET_S)
        # The NIC paces the stream, so it is steady whenever this process gets to run.
        network["host1"].run("tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "burst", "1600",
                             "limit", "20000000",
                             "rate", f"{PACKETS_PER_S * (len(packet) + ETHERNET_BYTES)}bps")
        cleanup.callback(network["host1"].run, "tc", "qdisc", "delete", "dev", "eth0", "root")
        started_s = time.monotonic()
        for _ in range(packets):
            sender.sendto(packet, (flow.destination, 0))

        failed_s = take_down(network[node], port)
        if failed_s - started_s > seconds / 3:
            raise CannotMeasure("too much of the stream had gone before the link went down")
        # Reading any sooner would compete with the daemons for the processor.
        time.sleep(seconds)
        arrived = 0
        with suppress(TimeoutError):
            while arrived < packets:
                receiver.recv(1)
                arrived += 1
    return 1000 * (packets - arrived) / PACKETS_PER_S
