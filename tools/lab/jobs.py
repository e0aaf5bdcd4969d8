# SPDX-License-Identifier: GPL-2.0-or-later
"""Seven training jobs on one fabric, of which the first has three of the six spines to itself."""

import socket
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import IPv4Address
from pathlib import Path

from lab.all_reduce import Job
from lab.clos import SPINE_ASN, add_leaves
from lab.fabric import Fabric
from lab.load import shape_ports
from lab.network import Network
from lab.runner import running
from lab.sockets import ETH_P_ALL, ETH_P_IP, SO_RCVBUFFORCE, dropped_packets

LEAVES = ("leaf1", "leaf2")
BLACK = ("spine1", "spine2", "spine3")
GRAY = ("spine4", "spine5", "spine6")
GPUS_PER_JOB = (32, 16, 16, 16, 16, 16, 16)
FIRST_GPU = 10
LINK_MBITS = 10
# Nothing is dropped, as in a lossless fabric.
QUEUE_BYTES = 4_000_000

DRAWING = """\
                     +== spine1, spine2, spine3 ==+   black, exclusive: job 1
  64 GPUs -- leaf1 --+                            +-- leaf2 -- 64 GPUs
                     +-- spine4, spine5, spine6 --+   gray: jobs 2 to 7"""


def hosts_of(job: int) -> list[str]:
    """A job has a host on each leaf. Jobs are counted from 0."""
    return [f"host{1 + job + n * len(GPUS_PER_JOB)}" for n in range(len(LEAVES))]


def build_fabric(colored: bool) -> Fabric:
    """Without colours, every switch runs FRR alone."""
    fabric = Fabric()
    add_leaves(fabric, len(LEAVES), len(GPUS_PER_JOB))
    for spine in BLACK + GRAY:
        fabric.add_switch(spine, SPINE_ASN)
        for leaf in LEAVES:
            fabric.connect(leaf, spine)
    for switch in fabric.switches.values():
        switch.weft = colored
    if not colored:
        return fabric

    for leaf, host in zip(LEAVES, hosts_of(0)):
        fabric.switches[leaf].bgp_lines += [
            "bgp fabric color 100 name black",
            "bgp fabric color 200 name gray",
            "bgp fabric color black exclusive",
            f"bgp fabric class 10 source {fabric.subnet(host, 4)} color black",
            *(f"neighbor to-{spine} fabric-color black" for spine in BLACK),
            *(f"neighbor to-{spine} fabric-color gray" for spine in GRAY),
        ]
    for spine in BLACK + GRAY:
        color = 100 if spine in BLACK else 200
        fabric.switches[spine].bgp_lines.append(f"neighbor fabric fabric-color {color}")
    return fabric


def start_job(network: Network, job: int, cleanup: ExitStack) -> Job:
    """The ring goes from leaf to leaf at every step."""
    gpus_by_host = []
    for host in hosts_of(job):
        subnet = network.fabric.ports(host)[0].address(4).network
        addresses = [str(subnet[FIRST_GPU + n]) for n in range(GPUS_PER_JOB[job] // len(LEAVES))]
        network[host].ip(*(f"address add {address}/24 dev eth0" for address in addresses))
        # A cable carries single packets, where a veth would carry a whole chunk as one.
        network[host].ip("link set dev eth0 gso_max_segs 1")
        gpus_by_host.append([(network[host], address) for address in addresses])
    return Job([gpu for gpus in zip(*gpus_by_host) for gpu in gpus], cleanup)


class Cluster:
    def __init__(self, network: Network, cleanup: ExitStack) -> None:
        self.network = network
        self.priority, *self.others = (
            start_job(network, job, cleanup) for job in range(len(GPUS_PER_JOB))
        )
        self.taps = []
        for spine in BLACK:
            protocols = socket.htons(ETH_P_ALL)
            tap = network[spine].socket(socket.AF_PACKET, socket.SOCK_DGRAM, protocols)
            tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
            tap.setblocking(False)
            self.taps.append(cleanup.enter_context(tap))

    def take_black_bytes(self) -> Counter[str]:
        """What the black spines have received since the last call: "priority" or "foreign"."""
        owners = {address: "foreign" for job in self.others for address in job.addresses}
        owners |= {address: "priority" for address in self.priority.addresses}
        counts: Counter[str] = Counter()
        for tap in self.taps:
            with suppress(BlockingIOError):
                while True:
                    header, (_, ethertype, kind, *_) = tap.recvfrom(20)
                    if ethertype != ETH_P_IP or kind == socket.PACKET_OUTGOING:
                        continue
                    length, *ends = struct.unpack("!2xH8xII", header)
                    for owner in {owners.get(str(IPv4Address(end)), "") for end in ends} - {""}:
                        counts[owner] += length
            if dropped_packets(tap):
                raise RuntimeError("a tap on a black spine dropped packets")
        return counts

    def iterate(self, *, contended: bool, others_finish: bool = True) -> float:
        """The priority job's time, in seconds. The others all start just ahead of it."""
        others = self.others if contended else []
        for job in [*others, self.priority]:
            job.start_burst()
        seconds = self.priority.finish_burst()
        for job in others if others_finish else []:
            job.finish_burst()
        return seconds

    @contextmanager
    def gray_failed(self) -> Iterator[None]:
        with ExitStack() as stack:
            for spine in GRAY:
                stack.enter_context(self.network.link_down(spine, "to-leaf1"))
            yield


@contextmanager
def running_cluster(fabric: Fabric, logs: Path | None = None) -> Iterator[Cluster]:
    with running(fabric, logs) as network, ExitStack() as cleanup:
        for name in fabric.switches:
            speeds = {port.name: LINK_MBITS for port in fabric.fabric_ports(name)}
            shape_ports(network[name], speeds, QUEUE_BYTES)
        cluster = Cluster(network, cleanup)
        # These first iterations resolve every neighbour.
        for _ in range(2):
            cluster.iterate(contended=True)
        cluster.take_black_bytes()
        yield cluster
