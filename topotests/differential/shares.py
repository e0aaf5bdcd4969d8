# SPDX-License-Identifier: GPL-2.0-or-later
"""The shares that the manual's rule gives.

They are worked out from the links' speeds and the paths that BGP chose with no mode, and so owe
nothing to Weft.
"""

from collections import Counter, defaultdict
from functools import cache

from lab import probe
from lab.fabric import FAMILIES
from topotests.differential.layout import FABRIC, FAR_END, RED_TABLE, WITH_MODE
from topotests.differential.plan import UNTOUCHED, session_of

# The kernel's weights have 8 bits.
WEIGHT_POINTS = 1.5
FLOWS = 1000
# Chance alone moves a share of that many by 1.6 points at most (one standard deviation).
PACKET_POINTS = 5


class NotPlain(Exception):
    """The manual does not say what the shares should be."""


class Oracle:
    def __init__(self, plan, plain, speeds):
        self.plan = plan
        self.plain = plain
        self.speeds = speeds
        self.chosen_ports = cache(self.chosen_ports)
        self.by_session = {
            (switch, plan.session(port, family)): port
            for switch in WITH_MODE for port in plan.ports(switch) for family in FAMILIES
        }

    def chosen_ports(self, switch, prefix):
        """By neighbour. None if the prefix is the switch's own."""
        ports = defaultdict(set)
        for path in self.plain.paths(switch, prefix):
            if path["chosen"]:
                port = self.by_session.get((switch, session_of(path)))
                if not port:
                    return None
                ports[FAR_END[port].node].add(port)
        return ports

    def received(self, switch, neighbor, prefix, visited):
        """R, or None."""
        if switch == "leaf1" and neighbor in self.plan.told:
            return self.plan.told[neighbor]
        # A reflector is still the next hop of a default that it originates.
        originates = prefix.endswith("/0") and neighbor in self.plan.default_originators
        if neighbor not in WITH_MODE or (self.plan.keeps_next_hops and not originates):
            return None
        ports = self.chosen_ports(neighbor, prefix)
        if neighbor in visited:
            raise NotPlain
        if not ports:
            return None
        if neighbor == "leaf1" and self.plan.told:
            raise NotPlain
        links = self.links(neighbor, prefix, visited).values()
        return sum(min(speed, remote or speed) for speed, remote in links)

    def links(self, switch, prefix, visited=()):
        """L and R for each neighbour."""
        return {
            neighbor: (
                sum(self.speeds[port] for port in ports),
                self.received(switch, neighbor, prefix, (*visited, switch)),
            )
            for neighbor, ports in self.chosen_ports(switch, prefix).items()
        }

    def shares(self, switch, prefix):
        """Percentages by port."""
        ports = self.chosen_ports(switch, prefix)
        if not ports or {(switch, prefix), (switch, None)} & self.plan.unjudged:
            raise NotPlain
        links = self.links(switch, prefix)
        rated = {neighbor: link for neighbor, link in links.items() if link[1]}
        if len(rated) == len(links) or rated and switch == "leaf1" and self.plan.skips_missing:
            speed, remote = max(rated.values())
            k = min(1, speed / remote)
            weights = {each: min(speed, k * remote) for each, (speed, remote) in rated.items()}
        else:
            weights = {each: speed for each, (speed, _) in links.items()}
        return probe.percentages({
            port.name: weight * self.speeds[port] / links[neighbor][0]
            for neighbor, weight in weights.items()
            for port in ports[neighbor]
        })


def rounded(shares):
    return {port: round(share) for port, share in shares.items()}


def judged_routes(plan, plain, weft):
    oracle = Oracle(plan, plain, weft.side.speeds)
    for switch in WITH_MODE:
        leaks = switch == "leaf1" and "vrf-leaking" in plan.features
        for prefix in plain.tables[switch, "default"]:
            try:
                wanted = oracle.shares(switch, prefix)
            except NotPlain:
                continue
            for table in ["main"] + [RED_TABLE] * leaks:
                subject = f"{prefix} in {table}"
                # A filter may keep it out of the kernel, or a connected route may beat it.
                if plain.weights.get((switch, subject), {}).keys() == wanted.keys():
                    yield switch, subject, wanted


def wrong_weights(plan, plain, weft):
    judged = list(judged_routes(plan, plain, weft))
    if not any(len(wanted) > 1 for *_, wanted in judged):
        yield "the oracle judged no route"
    for switch, subject, wanted in judged:
        found = probe.percentages(weft.weights.get((switch, subject), {}))
        if probe.largest_error(found, wanted) > WEIGHT_POINTS:
            yield f"weights, {switch}, {subject}: {rounded(found)}, and not {rounded(wanted)}"


def wrong_packet_shares(weft):
    """Real packets must leave leaf1 as the weights in its kernel say."""
    flows = [
        flow for family in FAMILIES
        for flow in probe.flows_between(FABRIC, "host1", UNTOUCHED.address(family), family, FLOWS)
    ]
    exits = probe.send(weft.side, "host1", flows).ports("leaf1")
    for n, family in enumerate(FAMILIES):
        weights = weft.weights.get(("leaf1", f"{UNTOUCHED.text(family)} in main"), {})
        wanted = probe.percentages(weights)
        found = probe.percentages(Counter(filter(None, exits[n * FLOWS:(n + 1) * FLOWS])))
        if not wanted or probe.largest_error(found, wanted) > PACKET_POINTS:
            yield f"IPv{family} packets leave leaf1 as {rounded(found)}, and not {rounded(wanted)}"


def has_unequal_weights(plain, weft):
    """Whether the mode has weighted a route that is even without it."""
    return any(
        len(set(weights.values())) > 1 and len(set(plain.weights.get(key, {}).values())) == 1
        for key, weights in weft.weights.items()
    )
