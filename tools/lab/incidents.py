# SPDX-License-Identifier: GPL-2.0-or-later
"""A job on a small fabric, and five things that can slow it, each put somewhere at random.

Three leaves have a cable to each of three spines, through a patch panel. The job has three hosts on
each leaf, which send to the next leaf's at nearly the links' rate. Each leaf has a fast server too.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass

from lab.clos import LEAF_ASN, SPINE_ASN
from lab.fabric import Fabric
from lab.load import (NIC_QUEUE_BYTES, QUEUE_BYTES, set_speeds, shape_ports, steady_flows)
from lab.network import Network
from lab.probe import flows_between
from lab.runner import running
from lab.splice import Splice
from lab.station import STATION, Station, managed
from lab.wait import NotYet, eventually

LEAVES = ("leaf1", "leaf2", "leaf3")
SPINES = ("spine1", "spine2", "spine3")
HOSTS = [f"{leaf}-n{n}" for leaf in LEAVES for n in range(len(SPINES))]
PANEL = "panel"
JOB, RIVAL = "42", "43"
LINK_MBITS = 4
HOST_MBITS = 0.9 * LINK_MBITS


@dataclass(frozen=True)
class Culprit:
    """The cause that weftctl must give, and words of which its sentence must have one set."""

    cause: str
    wordings: list[tuple[str, ...]]


HEALTHY = Culprit("none", [("nothing in the fabric",)])


def describe_fabric(backend: str) -> Fabric:
    fabric = Fabric()
    for n, leaf in enumerate(LEAVES, 1):
        fabric.add_switch(leaf, LEAF_ASN + n).backend = backend
        for host in [host for host in HOSTS if host.startswith(leaf)] + [f"{leaf}-big"]:
            fabric.add_host(host, leaf)
    for spine in SPINES:
        fabric.add_switch(spine, SPINE_ASN).backend = backend
        for leaf in LEAVES:
            fabric.connect(leaf, spine)
    fabric.add_outsider(PANEL)
    fabric.add_outsider(STATION)
    return fabric


class Scene:
    def __init__(self, network: Network, station: Station,
                 cables: dict[tuple[str, str], Splice]) -> None:
        self.network = network
        self.station = station
        self.cables = cables
        self.incidents: dict[str, Callable[[], AbstractContextManager[Culprit]]] = {
            "a slow host": self.slow_host,
            "a rival job": self.rival_job,
            "a lost downlink": self.lost_downlink,
            "a miscabled uplink": self.miscabled_uplink,
            "a lossy link": self.lossy_link,
        }

    def check_blames(self, culprit: Culprit) -> None:
        job = self.station.ask("job", JOB)
        named = any(all(words in job["verdict"] for words in each) for each in culprit.wordings)
        if job["cause"] != culprit.cause or not named or job["total_flows"] < len(HOSTS):
            raise NotYet(f"with {job['total_flows']} flows and {culprit}: {job['verdict']}")

    def wait_until_healthy(self, timeout_s: float = 90) -> None:
        def check() -> None:
            if len(self.station.ask("job", JOB)["links"]) < 2 * len(HOSTS):
                raise NotYet("the job's flows share links")
            self.check_blames(HEALTHY)

        self.network.forgive_flaps()
        eventually(check, timeout_s)

    @contextmanager
    def slow_host(self) -> Iterator[Culprit]:
        def set_rate(mbits: float) -> None:
            self.network[host].run(*f"tc qdisc change dev eth0 root tbf rate {mbits}mbit "
                                   f"burst 6000 limit {NIC_QUEUE_BYTES}".split())

        host = random.choice(HOSTS)
        set_rate(random.uniform(0.2, 0.45) * HOST_MBITS)
        try:
            yield Culprit("slow-host", [("nothing in the fabric", f"host {host} ")])
        finally:
            set_rate(HOST_MBITS)

    @contextmanager
    def rival_job(self) -> Iterator[Culprit]:
        leaves = random.sample(LEAVES, 2)
        source, target = (f"{leaf}-big" for leaf in leaves)
        flows = flows_between(self.network.fabric, source, target, 4, len(SPINES))
        self.station.ask("job", "add", RIVAL, source, target, *self.hosts_option())
        with steady_flows(self.network, source, flows, len(flows) * HOST_MBITS):
            yield Culprit("collision", [(f"job {RIVAL} ", f"{leaf}'s") for leaf in leaves])
        self.station.ask("job", "remove", RIVAL)

    def _plug(self, *ends: str, up: bool) -> None:
        self.network[PANEL].ip(*(f"link set dev {end} {'up' if up else 'down'}" for end in ends))

    @contextmanager
    def lost_downlink(self) -> Iterator[Culprit]:
        (leaf, spine), cable = random.choice(list(self.cables.items()))
        self._plug(*cable.ends.values(), up=False)
        try:
            yield Culprit("lost-capacity", [(f"{leaf}'s to-{spine} to {spine} is down",)])
        finally:
            self._plug(*cable.ends.values(), up=True)

    @contextmanager
    def miscabled_uplink(self) -> Iterator[Culprit]:
        """Two leaves' uplinks are patched to each other."""
        def patch(bridge: str) -> None:
            self._plug(*one.ends.values(), *other.ends.values(), up=False)
            self.network[PANEL].ip(f"link set dev {other.ends[b]} master {bridge}")

        a, b = random.sample(LEAVES, 2)
        x, y = random.choices(SPINES, k=2)
        one, other = self.cables[a, x], self.cables[b, y]
        patch(one.bridge)
        self._plug(one.ends[a], other.ends[b], up=True)
        try:
            yield Culprit("miscabled", [(f"{a}'s to-{x} leads to {b}",),
                                        (f"{b}'s to-{y} leads to {a}",)])
        finally:
            patch(other.bridge)
            self._plug(*one.ends.values(), *other.ends.values(), up=True)

    @contextmanager
    def lossy_link(self) -> Iterator[Culprit]:
        (leaf, spine), cable = random.choice(list(self.cables.items()))
        sender = random.choice((leaf, spine))
        way = "it sends to" if sender == leaf else "comes from"
        with cable.losing(sender, random.uniform(0.01, 0.05)):
            yield Culprit("lossy-link", [(f"{leaf}'s to-{spine} loses", f"{way} {spine}")])

    def hosts_option(self) -> list[str]:
        return ["--hosts", str(self.station.folder / "hosts")]


def write_hosts(network: Network, station: Station) -> None:
    (station.folder / "hosts").write_text("".join(
        f"{address} {host}\n" for host in network.fabric.hosts
        for address in network.fabric.addresses(host, 4)))


@contextmanager
def running_scene(backend: str) -> Iterator[Scene]:
    """With default settings, a controller, and the job's traffic."""
    fabric = describe_fabric(backend)
    cables: dict[tuple[str, str], Splice] = {}

    def splice(network: Network) -> None:
        for leaf in LEAVES:
            for spine in SPINES:
                cables[leaf, spine] = Splice(network, leaf, f"to-{spine}", PANEL, str(len(cables)))

    with running(fabric, prepare=splice) as network, managed(network) as station, \
            ExitStack() as traffic:
        for name in fabric.switches:
            speeds = {port.name: LINK_MBITS for port in fabric.fabric_ports(name)}
            shape_ports(network[name], speeds, QUEUE_BYTES)
            speeds |= {f"to-{host}": LINK_MBITS for host in HOSTS if host.startswith(name)}
            set_speeds(network[name], speeds)
        station.start_controller()
        station.wait_until_active(len(fabric.switches))
        write_hosts(network, station)
        scene = Scene(network, station, cables)
        station.ask("job", "add", JOB, *HOSTS, *scene.hosts_option())
        for host, target in zip(HOSTS, HOSTS[len(SPINES):] + HOSTS[:len(SPINES)]):
            flows = flows_between(fabric, host, target, 4, 1)
            traffic.enter_context(steady_flows(network, host, flows, HOST_MBITS))
        scene.wait_until_healthy()
        yield scene
