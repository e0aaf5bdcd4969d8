# SPDX-License-Identifier: GPL-2.0-or-later
"""What the tests of coloured fabrics share."""

from ipaddress import ip_network

from lab import probe
from lab.flows import random_flows
from lab.wait import eventually

NAMES = [
    "bgp fabric color 100 name black",
    "bgp fabric color 200 name gray",
    "bgp fabric color 300 name red",
]
# Enough that no port of a few is missed by chance.
FLOWS = 200


def neighbors_on(fabric, port):
    """A numbered link has a session for each family."""
    return [str(far.ip) for far in fabric.far_end(port).addresses] or [port.name]


def color_cable(fabric, switch, port_name, color):
    """Colours the sessions at both ends."""
    near = fabric.port(switch, port_name)
    for port in (near, fabric.far_end(near)):
        if port.node in fabric.switches:
            fabric.switches[port.node].bgp_lines += [
                f"neighbor {name} fabric-color {color}" for name in neighbors_on(fabric, port)
            ]


def service(number):
    """The IPv4 and IPv6 prefix of something that runs on a host."""
    return f"10.200.{number}.0/24", f"2001:db8:200:{number}::/64"


def advertise_services(net, leaf, host, choices):
    """choices has the end of each service's "bgp fabric advertise" line, or None for no line."""
    routes, bgp = [], []
    for number, choice in choices.items():
        for family, word, prefix in zip((4, 6), ("ip", "ipv6"), service(number)):
            routes.append(f"{word} route {prefix} {net.fabric.addresses(host, family)[0]}")
            if choice:
                bgp.append(f"bgp fabric advertise {prefix} color {choice}")
            bgp += [f"address-family ipv{family} unicast", f"network {prefix}", "exit"]
    net[leaf].configure(*routes)
    net[leaf].configure_bgp(*bgp)


def flows_to(net, number, count=FLOWS, **fields):
    """From host1 to a service, count for each family. fields replace those of every flow."""
    flows = []
    for family, prefix in zip((4, 6), service(number)):
        sources = net.fabric.addresses("host1", family)[:2]
        flows += random_flows(sources, str(ip_network(prefix)[9]), count)
    return [flow._replace(**fields) for flow in flows]


def expect_ports(net, flows, ports, switch="leaf1"):
    """Waits until every flow arrives, and each family leaves switch by exactly these ports."""

    def check():
        trace = probe.send(net, "host1", flows)
        assert (trace.lost, trace.duplicated) == (0, 0)
        used = {(flow.family, port) for flow, port in zip(flows, trace.ports(switch))}
        assert used == {(flow.family, port) for flow in flows for port in ports}
        return trace

    return eventually(check)


def expect_dropped(net, flows, switch="leaf1"):
    """Waits until the flows reach switch, and none leaves it."""

    def check():
        trace = probe.send(net, "host1", flows)
        assert all(trace.ports("host1"))
        assert set(trace.ports(switch)) == {None}

    eventually(check)


def path_colors(switch, prefix):
    """The colour of each path that forwards anything, by port."""
    paths = switch.show(f"fabric route {prefix}").get("paths", [])
    return {path["interface"]: path.get("color") for path in paths}
