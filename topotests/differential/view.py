# SPDX-License-Identifier: GPL-2.0-or-later
"""What one side looks like, less whatever a mode is meant to change or chance decides."""

import json
import re
import subprocess
import time
from collections import Counter, defaultdict
from functools import cache

from lab import probe
from lab.fabric import FAMILIES
from lab.flows import random_flows
from lab.wait import TIMEOUT_S, NotYet
from topotests.differential.layout import FABRIC, FAR_END, PORTS
from topotests.differential.testbed import in_parallel

POLL_S = 0.2
FLOWS_PER_TARGET = 6

# Times, counts and identifiers that follow from the order of events.
BY_CHANCE = re.compile(
    "lastUpdate(Str)?|version|addpathTxId.*|advertisedTo|selectionReason|nhVrfId|"
    "dampening(Penalty|Flap.*)|reuseTimerMsecs|peerUptime.*|bgpTableVersion"
)
ADVERTISED = ("nextHop", "nextHopGlobal", "path", "origin", "metric", "locPrf")
LINK_BANDWIDTH = r"LB:\S+ \([^)]*\)"
ROUTE_ORIGIN = re.compile(r"SoO:10\.0\.[01]\.\d+:\d+")
# Link Bandwidth, the greeting, Path Bandwidth, and the Route Origin that names a leaf.
OUR_COMMUNITIES = re.compile(rf"{LINK_BANDWIDTH}|UNK:196, 2|UNK:132, 1|{ROUTE_ORIGIN.pattern}")
SHIMS_PROTOCOL = "redirect"


def sessions_of(side, switch):
    summary = side.show(switch, "bgp summary")
    return {
        (family, name): peer
        for family, table in summary.items()
        for name, peer in table.get("peers", {}).items()
    }


def activity(testbed):
    """It changes whenever a session does, or any message is sent or received."""
    return [
        (name, peer["msgSent"], peer["msgRcvd"], peer["outq"], peer["inq"])
        for side in testbed.sides
        for switch in FABRIC.switches
        for name, peer in sessions_of(side, switch).items()
        if peer["state"] == "Established"
    ]


def wait_until_still(testbed, still_s):
    last, since = activity(testbed), time.monotonic()
    deadline = since + TIMEOUT_S
    while time.monotonic() - since < still_s:
        if time.monotonic() > deadline:
            raise NotYet("BGP never falls silent")
        time.sleep(POLL_S)
        if (now := activity(testbed)) != last:
            last, since = now, time.monotonic()
    return last


is_by_chance = cache(BY_CHANCE.fullmatch)


def scrubbed(value):
    if isinstance(value, list):
        return [scrubbed(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: scrubbed(each) if isinstance(each, (dict, list)) else each
        for key, each in value.items()
        if not is_by_chance(key)
    }


def tidy_path(path, plan):
    path = scrubbed(path)
    extended = path.get("extendedCommunity", {}).get("string", "")
    path["hasBandwidth"] = bool(re.search(LINK_BANDWIDTH, extended))
    path["extendedCommunity"] = " ".join(OUR_COMMUNITIES.sub("", extended).split())
    best = path.pop("bestpath", {})
    best = best.get("overall", False) if isinstance(best, dict) else best
    # In EVPN's table, FRR marks the best as a multipath too if it was once the only one.
    path["chosen"] = path.pop("multipath", False) or best
    # Nor does it unmark the last multipaths of a prefix that has no best any more.
    path["chosen"] &= not path.get("dampeningSuppressed")
    if not plan.has_ties:
        path["best"] = best
    return path


def comparable(paths):
    """A path's identifier depends on the order in which its sender learned it."""
    return sorted(
        json.dumps(
            {key: value for key, value in path.items() if key != "hasBandwidth"}
            | {"addpathRxId": bool(path.get("addpathRxId"))},
            sort_keys=True,
        )
        for path in paths
    )


class View:
    """facts holds all that must be the same on both sides, by (kind, switch, subject)."""

    def __init__(self, side, plan):
        self.side = side
        self.plan = plan
        self.facts = {}
        self.tables = defaultdict(dict)
        self.weights = {}
        self.arrivals = defaultdict(set)
        self.sessions = {}
        for switch in FABRIC.switches:
            self._read_sessions(switch)
            self._read_tables(switch)
            self._read_kernel(switch)

    def _read_sessions(self, switch):
        self.sessions[switch] = sessions_of(self.side, switch)
        for (family, name), peer in self.sessions[switch].items():
            up = peer["state"] == "Established"
            self.facts["session", switch, f"{name} {family}"] = (up, peer["connectionsDropped"])
            if up and family.endswith("Unicast"):
                self._read_advertised(switch, family[:4], name)

    def _read_advertised(self, switch, family, name):
        answer = self.side.show(switch, f"bgp {family} unicast neighbors {name} advertised-routes")
        for prefix, route in answer.get("advertisedRoutes", {}).items():
            # The neighbour's table has the attributes in any case.
            fact = self.plan.has_ties or {key: route.get(key) for key in ADVERTISED}
            self.facts["advertised", switch, f"{prefix} to {name}"] = fact

    def _read_tables(self, switch):
        for vrf in ["default"] + ["red"] * bool(self.plan.red_lines[switch]):
            for family in FAMILIES:
                answer = self.side.show(switch, f"bgp vrf {vrf} ipv{family} unicast detail-routes")
                for prefix, paths in answer.get("routes", {}).items():
                    self._note_paths(switch, vrf, prefix, paths)
        if self.plan.family_lines[switch, "evpn"]:
            for distinguisher, routes in self.side.show(switch, "bgp l2vpn evpn").items():
                for prefix, route in routes.items() if isinstance(routes, dict) else ():
                    if isinstance(route, dict):
                        self._note_paths(switch, distinguisher, prefix, route["paths"])

    def _note_paths(self, switch, table, prefix, paths):
        paths = [
            tidy_path(path, self.plan)
            for path in paths
            # A history entry may be of a route that was there only for a moment.
            if not path.get("dampeningHistoryEntry")
        ]
        if paths:
            self.tables[switch, table][prefix] = paths
            self.facts["RIB", switch, f"{prefix} in {table}"] = comparable(paths)

    def _read_kernel(self, switch):
        commands = b"nexthop show\nroute show table all\n"
        # With no nsenter, as starting a program is what costs most under user-mode Linux.
        with self.side[switch].entered():
            output = subprocess.check_output(["ip", "-json", "-batch", "-"], input=commands)
        nexthops, routes = map(json.loads, output.splitlines())
        nexthops = {each["id"]: each for each in nexthops}
        # The route with the lowest metric forwards, and so is noted last.
        for route in sorted(routes, key=lambda route: -route.get("metric", 0)):
            if route.get("protocol") == "kernel":
                continue
            hops = weighted_hops(route, nexthops)
            subject = f"{destination(route)} in {route.get('table', 'main')}"
            fact = {
                "type": route.get("type", "unicast"),
                "source": route.get("prefsrc"),
                "via": sorted(hops),
            }
            if route.get("protocol") != SHIMS_PROTOCOL:
                metric = route.get("metric", 0)
                self.facts["kernel route", switch, f"{subject}, metric {metric}"] = fact
            self.facts["forwarding", switch, subject] = fact
            self.weights[switch, subject] = Counter()
            for (port, _), weight in hops.items():
                self.weights[switch, subject][port] += weight

    def send(self, pairs, count=FLOWS_PER_TARGET):
        """Notes the hosts that packets reach, for each pair of a sender and an address."""
        flows = defaultdict(list)
        for host, address in pairs:
            sources = FABRIC.addresses(host, 6 if ":" in address else 4)
            flows[host] += random_flows(sources, address, count)
        # Most of a probe's time is spent waiting.
        traces = in_parallel(lambda host: probe.send(self.side, host, flows[host]), flows)
        for host, trace in zip(flows, traces):
            for flow, hosts in zip(trace.flows, trace.arrivals):
                self.arrivals[host, flow.destination].add(" and ".join(hosts) or "lost")

    def paths(self, switch, prefix):
        return self.tables[switch, "default"].get(prefix, [])

    def forwarding(self, switch, prefix):
        return self.facts.get(("forwarding", switch, f"{prefix} in main"), {})

    def next_switches(self, switch, prefix):
        ports = {port for port, _ in self.forwarding(switch, prefix).get("via", [])}
        return {FAR_END[port].node for port in PORTS[switch] if port.name in ports}

    def has_dynamic_peers(self, switch):
        return any(peer.get("dynamicPeer") for peer in self.sessions[switch].values())


def destination(route):
    """As FRR writes it. iproute2 gives a preference only for IPv6."""
    six = "pref" in route
    if route["dst"] == "default":
        return "::/0" if six else "0.0.0.0/0"
    return route["dst"] if "/" in route["dst"] else f"{route['dst']}/{128 if six else 32}"


def weighted_hops(route, nexthops):
    """The weight of each port and gateway."""
    if "nhid" in route:
        # It may have been made since the next hops were listed. The next look will find it.
        whole = nexthops.get(route["nhid"], {})
        members = [nexthops.get(each.get("id"), {}) | each for each in whole.get("group", [whole])]
    else:
        members = route.get("nexthops", [route])
    hops = Counter()
    for member in members:
        gateway = member.get("gateway") or member.get("via", {}).get("host", "")
        hops[member.get("dev", ""), gateway] += member.get("weight", 1)
    return hops
