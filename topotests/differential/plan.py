# SPDX-License-Identifier: GPL-2.0-or-later
"""One configuration of the fabric, and what is then done to it. Features fill it in."""

from collections import defaultdict
from typing import NamedTuple

from lab.fabric import FAMILIES
from topotests.differential.layout import BLOCK_OF, FAR_END, PORTS, Prefix

# leaf2's first prefix is left alone, so that its shares can always be measured.
UNTOUCHED = Prefix(BLOCK_OF["leaf2"], 0)
# Any feature may act on these, so they are where features meet. Nothing is expected of them.
SHARED = [Prefix(BLOCK_OF["leaf2"], n) for n in range(1, 9)]
FIRST_RESERVED = 16
TIED = ("reflectors", "recursive-next-hops", "parallel-links")


class Clause(NamedTuple):
    """Of a route-map. With no prefixes it matches every route."""

    prefixes: list
    lines: list
    permit: bool = True


class Plan:
    def __init__(self, seed, features):
        self.seed = seed
        self.features = features

        self.asn = {}
        self.confederation = None
        self.speeds = {}
        self.unnumbered = self.listening = self.parallel = False
        # The switches in the order in which they get a mode, if they start without one.
        self.late_modes = []

        # By switch
        self.networks = defaultdict(list)
        self.policy_lines = defaultdict(list)
        self.router_lines = defaultdict(list)
        self.red_lines = defaultdict(list)
        self.weft_lines = defaultdict(list)
        self.zebra = []
        self.loopbacks = set()
        # By switch and family: 4, 6 or "evpn"
        self.family_lines = defaultdict(list)
        # By switch, neighbour and direction
        self.clauses = defaultdict(list)

        # What must show with no mode, or the feature did nothing: (feature, function of a view)
        self.effects = []
        # Each is followed by a comparison: (description, function of the testbed)
        self.steps = []
        self.senders = ["host1", "host3"]
        self.targets = []
        # The silence that shows that BGP has settled. It is longer than bgpd waits before it
        # announces a table again, and than Weft waits before it regroups.
        self.still_s = 0.6

        # For the oracle: Gbit/s or None that a spine tells leaf1 of every route, and so on.
        self.told = {}
        self.skips_missing = False
        self.unjudged = set()
        self.keeps_next_hops = False
        self.maximum_paths = None
        self.default_originators = []
        self.only_forwarding = False
        self._reserved = FIRST_RESERVED

    @property
    def has_ties(self):
        """Whether paths can differ only in their session, or not even in that.

        FRR does not order IPv6 sessions by address, so which of them is best is a matter of chance.
        """
        return bool({*TIED, "add-path"} & set(self.features))

    def ports(self, switch, neighbor=None):
        """Those that have a session."""
        return [
            port for port in PORTS[switch]
            if neighbor in (None, FAR_END[port].node)
            and (self.parallel or not port.name.endswith("-2"))
        ]

    def neighbors(self, switch):
        return list(dict.fromkeys(FAR_END[port].node for port in PORTS[switch]))

    def session(self, port, family):
        """The neighbour at the far end, as "show" names it."""
        return port.name if self.unnumbered else str(FAR_END[port].address(family).ip)

    def listens(self, switch):
        return self.listening and switch.startswith("spine")

    def peers(self, switch, neighbor, family):
        """What a "neighbor" line must name."""
        if self.listens(switch):
            return [f"{neighbor}-ipv{family}"]
        return [self.session(port, family) for port in self.ports(switch, neighbor)]

    def add_to_families(self, switch, line):
        for family in FAMILIES:
            self.family_lines[switch, family].append(line)

    def add_to_sessions(self, switch, neighbors, setting):
        """{family} in the setting becomes 4 or 6."""
        for family in FAMILIES:
            self.family_lines[switch, family] += [
                f"neighbor {peer} {setting.format(family=family)}"
                for neighbor in neighbors
                for peer in self.peers(switch, neighbor, family)
            ]

    def originate(self, switch, prefixes):
        self.networks[switch] += prefixes
        self.targets += [prefix for prefix in prefixes if prefix not in self.targets]

    def reserve(self):
        """A prefix of leaf2's that no other feature touches, on which to expect an effect."""
        self._reserved += 1
        prefix = Prefix(BLOCK_OF["leaf2"], self._reserved - 1)
        self.originate("leaf2", [prefix])
        return prefix

    def in_family(self, switch, family, *lines):
        """The lines that change a running configuration."""
        return [f"router bgp {self.asn[switch]}", f"address-family ipv{family} unicast", *lines]


def session_of(path):
    """The name that Plan.session() gives the session that a shown path came by."""
    return path["peer"].get("interface", path["peer"]["peerId"])
