# SPDX-License-Identifier: GPL-2.0-or-later
"""What a Weft router makes of other routers' Link Bandwidth, and what it passes on.

                 +== three 800G links == peers    (ExaBGP: three routers, AS 65101-65103)
  host1 -- leaf1 +== two 400G links ==== monitor  (ExaBGP: two routers)
"""

import itertools

import pytest

from lab import probe
from lab.fabric import Fabric
from lab.wait import eventually
from topotests.harness import exabgp
from topotests.harness.exabgp import NON_TRANSITIVE, bandwidth
from topotests.harness.expect import (
    KERNEL_POINTS,
    assert_shares,
    expect_equal,
    expect_kernel_weights,
    expect_programmed,
    expect_split,
    path_values,
    session_drops,
)

ASN = 65001
PEERS = ["to-peers-1", "to-peers-2", "to-peers-3"]
MONITORS = ["to-monitor-1", "to-monitor-2"]
ROUTE_TARGET = "0002fde800000064"
COLOR = "030b000000000064"

unused_prefixes = (f"198.18.{n}.0/24" for n in itertools.count())


def describe_fabric():
    fabric = Fabric()
    fabric.add_switch("leaf1", ASN)
    fabric.add_host("host1", "leaf1")
    for name, links, gbits in (("peers", 3, 800), ("monitor", 2, 400)):
        fabric.add_outsider(name)
        fabric.connect("leaf1", name, links=links, gbits=gbits, numbered=True)
    return fabric


@pytest.fixture(scope="module")
def speakers(topology):
    with exabgp.speaking(topology, "peers") as peers, exabgp.speaking(topology, "monitor") as other:
        yield peers, other


@pytest.fixture
def monitor(speakers):
    return speakers[1]


class Route:
    """A prefix that no other test has used."""

    def __init__(self, net, peers):
        self.net, self.peers = net, peers
        self.prefix = next(unused_prefixes)

    def announce(self, *communities_by_peer):
        for port, communities in zip(PEERS, communities_by_peer):
            self.peers.announce(port, self.prefix, *communities)

        def usable_paths():
            paths = self.net["leaf1"].show(f"bgp ipv4 unicast {self.prefix}").get("paths", [])
            return sum(path.get("valid", False) for path in paths)

        expect_equal(usable_paths, len(communities_by_peer))

    def announce_gbits(self, *values):
        self.announce(*([] if value is None else [bandwidth(value)] for value in values))

    def expect_split(self, *weights):
        target = self.prefix.replace("0/24", "1")
        expect_split(self.net, "leaf1", dict(zip(PEERS, weights)), target, families=[4])


@pytest.fixture
def route(net, speakers):
    drops = session_drops(net["leaf1"])
    yield Route(net, speakers[0])
    speakers[0].withdraw_all()
    assert session_drops(net["leaf1"]) == drops


def ours(gbits, **options):
    return bandwidth(gbits, asn=ASN, **options)


@pytest.mark.parametrize(
    "first, second, ratio, total",
    [("513a43b7", "51ba43b7", (1, 2), "520bb2c9"), ("503a43b7", "513a43b7", (1, 4), "5168d4a5")],
    ids=["400G-800G", "100G-400G"],
)
def test_values_beyond_32_bits_keep_their_ratio(route, monitor, first, second, ratio, total):
    route.announce([bandwidth(first)], [bandwidth(second)])
    route.expect_split(*ratio)
    monitor.expect_received(MONITORS[0], route.prefix, ours(total))


@pytest.mark.parametrize("gbits", [(100, 100), (100, 300), (1, 255), (1, 800)], ids=str)
def test_a_ratio_is_the_same_at_every_layer(net, route, gbits):
    leaf, weights = net["leaf1"], dict(zip(PEERS, gbits))

    def check_bgpd_and_zebra():
        assert_shares(path_values(leaf, route.prefix, "wantedPercent"), weights, tolerance=0.06)
        nexthops = leaf.show(f"ip route {route.prefix}")[route.prefix][0]["nexthops"]
        in_zebra = {each["interfaceName"]: each.get("weight", 1) for each in nexthops}
        assert_shares(probe.percentages(in_zebra), weights, KERNEL_POINTS)

    route.announce_gbits(*gbits)
    route.expect_split(*gbits)
    eventually(check_bgpd_and_zebra)
    expect_kernel_weights(leaf, route.prefix, weights)
    expect_programmed(leaf, route.prefix, weights)


IGNORED = (1, 1, 1)
ZERO = (0, 1, 3)
READ_AS_200G = (2, 1, 3)
TINY = 1e-9

# What the first peer sends, beside the others' 100G and 300G, and the split that must follow.
ODD_VALUES = {
    "nan": ([bandwidth("7fc00000")], IGNORED),
    "all-ones": ([bandwidth("ffffffff")], IGNORED),
    "infinity": ([bandwidth("7f800000")], IGNORED),
    "minus-infinity": ([bandwidth("ff800000")], IGNORED),
    "negative": ([bandwidth(-400)], IGNORED),
    "unknown-type": (["7e04000051ba43b7"], IGNORED),
    "zero": ([bandwidth(0)], ZERO),
    "minus-zero": ([bandwidth("80000000")], ZERO),
    "smallest-float": ([bandwidth("00000001")], (TINY, 1, 3)),
    "largest-float": ([bandwidth("7f7fffff")], (1, TINY, TINY)),
    "non-transitive": ([bandwidth(200, kind=NON_TRANSITIVE)], READ_AS_200G),
    "several": ([bandwidth(800), bandwidth(200, asn=65535), bandwidth(400)], READ_AS_200G),
    "both-types": ([bandwidth(800), bandwidth(200, kind=NON_TRANSITIVE)], READ_AS_200G),
    "zero-among-several": ([bandwidth(400, asn=1), bandwidth(0)], ZERO),
    "one-usable": ([bandwidth(-1, asn=1), bandwidth("7fc00000"), bandwidth(200)], READ_AS_200G),
    "two-hundred-values": ([bandwidth(gbits) for gbits in range(399, 199, -1)], READ_AS_200G),
}


@pytest.mark.parametrize("communities, weights", ODD_VALUES.values(), ids=ODD_VALUES)
def test_no_value_drops_a_route_or_a_session(route, monitor, communities, weights):
    route.announce(communities, [bandwidth(100)], [bandwidth(300)])
    route.expect_split(*weights)

    def values_passed_on():
        communities = monitor.received(MONITORS[0], route.prefix) or []
        return [each[:8] for each in communities if exabgp.is_bandwidth(each)]

    expect_equal(values_passed_on, [ours(0)[:8]])


def test_all_zero_means_equal_weights(route):
    route.announce_gbits(0, 0, 0)
    route.expect_split(1, 1, 1)


@pytest.mark.parametrize("policy, weights", [("average", (2, 1, 3)), ("skip", (0, 1, 3))])
def test_missing_bandwidth_follows_its_policy(net, route, policy, weights):
    route.announce_gbits(None, 100, 300)
    route.expect_split(1, 1, 1)
    with net["leaf1"].bgp_configured(f"bgp fabric missing-bandwidth {policy}"):
        route.expect_split(*weights)
        net["leaf1"].configure_bgp("bgp fabric missing-bandwidth equal")
        route.expect_split(1, 1, 1)


def test_equal_weights_by_link_speed(net, route):
    route.announce_gbits(None, 100, 300)
    with net.port_speeds("leaf1", {PEERS[1]: 200}):
        route.expect_split(4, 1, 4)


def test_skip_leaves_no_route_without_a_path(net, route):
    with net["leaf1"].bgp_configured("bgp fabric missing-bandwidth skip"):
        route.announce_gbits(None, None, None)
        route.expect_split(1, 1, 1)


def test_prefixes_of_one_origin_keep_their_own_values(net, route, speakers):
    sibling = Route(net, speakers[0])
    for each in (route, sibling):
        each.announce_gbits(100, 300)
    sibling.expect_split(1, 3)
    sibling.announce_gbits(300, 100)
    sibling.expect_split(3, 1)
    route.expect_split(1, 3)


def test_one_bandwidth_leaves_and_other_communities_are_untouched(route, monitor):
    route.announce([bandwidth(400, kind=NON_TRANSITIVE), ROUTE_TARGET, COLOR])
    monitor.expect_received(MONITORS[0], route.prefix, ours(400), ROUTE_TARGET, COLOR)
    route.expect_split(1)


def test_a_new_sum_goes_out_when_any_member_changes(route, monitor):
    for gbits in ((100, 100, 100), (400, 100, 100), (400, 25, 100), (400, 25, 200)):
        route.announce_gbits(*gbits)
        monitor.expect_received(MONITORS[0], route.prefix, ours(sum(gbits)))


# The peer offers 1600G over an 800G link.
SENT = {
    "regenerate": [ours(800)],
    "regenerate non-transitive": [ours(800, kind=NON_TRANSITIVE)],
    "regenerate scale 100": [ours(8)],
    "keep": [bandwidth(1600)],
    "remove": [],
}


@pytest.mark.parametrize("options, sent", SENT.items(), ids=SENT)
def test_fabric_bandwidth_sets_what_one_neighbor_is_sent(net, route, monitor, options, sent):
    def expect_sent(port, communities):
        monitor.expect_received(port, route.prefix, ROUTE_TARGET, *communities)

    route.announce([bandwidth(1600), ROUTE_TARGET])
    expect_sent(MONITORS[0], [ours(800)])
    line = f"neighbor {monitor.address(MONITORS[0])} fabric-bandwidth {options}"
    with net["leaf1"].bgp_configured(line):
        expect_sent(MONITORS[0], sent)
        expect_sent(MONITORS[1], [ours(800)])
    expect_sent(MONITORS[0], [ours(800)])


def test_a_peer_group_divides_by_link_speed_and_a_member_may_differ(net, route, monitor):
    leaf = net["leaf1"]
    route.announce_gbits(500)
    divide = "neighbor monitors fabric-bandwidth regenerate divide"
    remove = f"neighbor {monitor.address(MONITORS[1])} fabric-bandwidth remove"
    with net.port_speeds("leaf1", {MONITORS[1]: 100}), leaf.bgp_configured(divide):
        monitor.expect_received(MONITORS[0], route.prefix, ours(400))
        monitor.expect_received(MONITORS[1], route.prefix, ours(100))
        with leaf.bgp_configured(remove):
            monitor.expect_received(MONITORS[0], route.prefix, ours(500))
            monitor.expect_received(MONITORS[1], route.prefix)


def test_an_origin_sends_a_value_only_when_asked(net, monitor):
    def values():
        communities = monitor.received(MONITORS[0], "10.1.1.0/24")
        assert communities is not None
        return list(filter(exabgp.is_bandwidth, communities))

    expect_equal(values, [])
    with net["leaf1"].bgp_configured("bgp fabric downlink-bandwidth"):
        expect_equal(values, [ours(400)])
        with net.port_speeds("leaf1", {"to-host1": 200}):
            expect_equal(values, [ours(200)])
    expect_equal(values, [])
