# SPDX-License-Identifier: GPL-2.0-or-later
"""How much of a steady stream is lost when the primary colour's only uplink fails."""
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from bench.common.report import CannotMeasure
from lab import probe
from lab.clos import leaf_spine
from lab.flows import ROCE_PORT
from lab.network import Network
from lab.runner import running
from lab.sockets import SO_RCVBUFFORCE, SO_SNDBUFFORCE
from lab.wait import NotYet, eventually

PACKETS_PER_S = 5000
PACKETS = 7500
PAYLOAD_BYTES = 58
FRAME_BYTES = PAYLOAD_BYTES + 42
QUIET_S = 1.5


@contextmanager
def primary_and_backup(colored: bool) -> Iterator[Network]:
    """spine1 is the primary: by its colour, or else by FRR's own "weight"."""
    fabric = leaf_spine(spines=2, links_per_leaf=(1, 1))
    for name, switch in fabric.switches.items():
        switch.weft = colored
        if colored and name.startswith("leaf"):
            switch.bgp_lines += [f"neighbor to-spine{n} fabric-color {n}" for n in (1, 2)]
            switch.bgp_lines += ["bgp fabric advertise 10.0.0.0/8 color 1 backup 2"]
        elif colored:
            switch.bgp_lines += [f"neighbor fabric fabric-color {name[-1]}"]
        elif name == "leaf1":
            switch.bgp_lines += ["neighbor to-spine1 weight 100"]
    with running(fabric) as network:
        # The NIC paces the stream, so it is steady whenever this process gets to run.
        network["host1"].run("tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "burst", "1600",
                             "rate", f"{PACKETS_PER_S * FRAME_BYTES}bps", "limit", "2000000")
        yield network


def check_carried_by(network: Network, spine: str) -> None:
    flows = probe.flows_between(network.fabric, "host1", "host2", 4, 20)
    trace = probe.send(network, "host1", flows)
    if trace.lost or set(trace.ports("leaf1")) != {f"to-{spine}"}:
        raise NotYet(f"{spine} does not carry the traffic")


def loss_ms(network: Network, node: str, port: str) -> float:
    """Takes down one end of the cable from leaf1 to spine1, in the middle of the stream."""
    eventually(network.check_converged)
    eventually(lambda: check_carried_by(network, "spine1"))
    with ExitStack() as cleanup:
        sender, receiver = (
            cleanup.enter_context(network[host].socket(socket.AF_INET, socket.SOCK_DGRAM))
            for host in ("host1", "host2"))
        sender.setsockopt(socket.SOL_SOCKET, SO_SNDBUFFORCE, 32 << 20)
        receiver.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 32 << 20)
        receiver.bind((network.fabric.addresses("host2", 4)[0], ROCE_PORT))
        receiver.settimeout(QUIET_S)
        target = receiver.getsockname()
        for _ in range(PACKETS):
            sender.sendto(bytes(PAYLOAD_BYTES), target)

        cleanup.enter_context(network.link_down(node, port))
        if " 0p " in network["host1"].run("tc", "-s", "qdisc", "show", "dev", "eth0"):
            raise CannotMeasure("the stream ended before the link went down")
        arrived = 0
        with suppress(TimeoutError):
            while arrived < PACKETS:
                receiver.recv(1)
                arrived += 1
        eventually(lambda: check_carried_by(network, "spine2"))
    return 1000 * (PACKETS - arrived) / PACKETS_PER_S
