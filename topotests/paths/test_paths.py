# SPDX-License-Identifier: GPL-2.0-or-later
"""Which paths forward, by what weights, and what FRR's own configuration still does to them.

  host1 -- leaf1 ==== four 400G links ==== peers (eBGP, iBGP and confederation neighbours)
"""

import os
import socket
from pathlib import Path

import pytest

from lab.wait import eventually
from topotests.harness.exabgp import float_octets
from topotests.harness.expect import expect_equal, send
from topotests.paths.speakers import (
    ASN,
    MEMBER_ASNS,
    PORTS,
    RESTARTS_GRACEFULLY,
    SENDS_ADD_PATH,
    Route,
    Speaker,
    community,
    in_family,
    leaf_with,
    med,
    reflected_from,
    speaking,
)

SPINES = [Speaker(f"172.16.{n}.2", 65100 + n) for n in (1, 2, 3, 4)]
# These share the first cable with the first spine.
SERVERS = [Speaker(f"172.16.1.{n}", 65110 + n) for n in (3, 4)]
PARALLEL = [Speaker(f"172.16.{n}.5", 65120, router_id="10.0.1.5") for n in (1, 2)]
REFLECTORS = [Speaker(f"172.16.{n}.6", ASN, capability=SENDS_ADD_PATH) for n in (1, 2, 3, 4)]
MEMBERS = [Speaker(f"172.16.{n}.7", asn) for n, asn in enumerate(MEMBER_ASNS, 1)]
RESTARTING = [Speaker(f"172.16.{n}.8", 65130, capability=RESTARTS_GRACEFULLY) for n in (1, 2)]
# Each is on a subinterface of the third cable.
STACKED = [Speaker(f"172.17.{n}.2", 65140 + n, port=3) for n in (1, 2)]
SPEAKERS = SPINES + SERVERS + PARALLEL + REFLECTORS + MEMBERS + RESTARTING + STACKED

CLIENT = reflected_from("10.0.2.1")
LOOPBACKS = [f"192.0.2.{n}" for n in (1, 2, 3, 4)]
ON_LINK, BY_INTERFACE, DISCARDED = "192.0.2.11", "192.0.2.12", "192.0.2.13"
BEYOND_FIRST_TWO = ["192.0.2.21", "192.0.2.22"]

CONFIGURATION = f"""
ip route {ON_LINK}/32 {ON_LINK} to-peers-1 onlink
ip route {BY_INTERFACE}/32 to-peers-2
ip route {DISCARDED}/32 blackhole
ip route 192.0.2.20/30 172.16.1.2
ip route 192.0.2.20/30 172.16.2.2
bgp route-map delay-timer 1
bgp community-list standard far permit {ASN}:1
bgp community-list standard rated permit {ASN}:2
bgp community-list standard farther permit {ASN}:3
route-map in permit 10
 match community far
 set distance 30
 set tag 10
route-map in permit 15
 match community farther
 set distance 31
 set tag 11
route-map in permit 20
 match community rated
 match peer {PARALLEL[0].address}
 set extcommunity bandwidth 100000
route-map in permit 30
 match community rated
 set extcommunity bandwidth 300000
route-map in permit 40
"""


def describe_fabric():
    lines = ["bgp confederation identifier 100"]
    lines += [f"bgp confederation peers {asn}" for asn in MEMBER_ASNS]
    return leaf_with(SPEAKERS, lines)


def prepare(net):
    for n in (1, 2):
        net["leaf1"].ip(
            f"link add link {PORTS[2]} name stacked{n} up type macvlan",
            f"address add 172.17.{n}.1/24 dev stacked{n}",
        )
    net["leaf1"].set_sysctls({"ipv4/conf/all/arp_ignore": 1})
    net["peers"].ip(*(f"address add {each} dev lo" for each in (ON_LINK, BY_INTERFACE)))


@pytest.fixture(scope="module", autouse=True)
def sessions(topology):
    leaf = topology["leaf1"]
    leaf.configure(
        *(f"ip route {address}/32 {spine.address}" for address, spine in zip(LOOPBACKS, SPINES)),
        *CONFIGURATION.strip().split("\n"),
    )
    leaf.configure_bgp(
        "address-family ipv4 unicast",
        *(f"neighbor {each.address} route-map in in" for each in SPINES + PARALLEL),
    )
    with speaking(topology, SPEAKERS):
        yield


@pytest.fixture
def route(net):
    return Route(net)


def announce(route, speakers, *values, **options):
    """One at a time, so that the first is bgpd's best."""
    for count, (speaker, gbits) in enumerate(zip(speakers, values), 1):
        speaker.announce(route.prefix, gbits, **options)
        route.expect_paths(count)


def announce_recursive(prefixes, *values):
    for reflector, loopback, gbits in zip(REFLECTORS, LOOPBACKS, values):
        reflector.announce(prefixes, gbits, next_hop=loopback)


BESTPATH_BANDWIDTH = {
    "skip-missing": (4, 2, 1, 0),
    "default-weight-for-missing": (4, 2, 1, 4 / 255),
    "ignore": (1, 1, 1, 1),
}


@pytest.mark.parametrize("form, weights", BESTPATH_BANDWIDTH.items(), ids=BESTPATH_BANDWIDTH)
def test_bestpath_bandwidth_keeps_its_meaning(net, route, form, weights):
    recursive = Route(net)
    announce(route, SPINES, 400, 200, 100, None)
    announce_recursive(recursive.prefix, 400, 200, 100, None)
    with net.port_speeds("leaf1", {PORTS[2]: 200}):
        route.expect_split(2, 2, 1, 2)
        with route.leaf.bgp_configured(f"bgp bestpath bandwidth {form}"):
            route.expect_split(*weights)
            recursive.expect_split(*weights)
            assert "pathSet" in route.shown()
        route.expect_split(2, 2, 1, 2)


def test_skip_missing_skips_one_of_two_parallel_links(route):
    with route.leaf.bgp_configured("bgp bestpath bandwidth skip-missing"):
        announce(route, PARALLEL, 400, None)
        route.expect_split(1)


def test_a_route_map_rates_each_parallel_link(route):
    announce(route, PARALLEL, 400, 400)
    route.expect_split(1, 1)
    route.expect_offer(400)
    for speaker in PARALLEL:
        speaker.announce(route.prefix, 400, more=community(2))
    route.expect_split(1, 3)


def test_speakers_behind_one_port_share_its_speed(route):
    announce(route, [*SERVERS, *SPINES[:2]], None, None, None, None)
    route.expect_split(1, 1)
    route.expect_offer(800)


def test_speakers_behind_one_port_divide_it_by_their_values(route):
    announce(route, SERVERS, 100, 400)
    route.expect_offer(400)
    shares = {path["gateway"]: path["wantedPercent"] for path in route.shown()["paths"]}
    assert shares == {SERVERS[0].address: 20, SERVERS[1].address: 80}


def test_subinterfaces_share_their_ports_speed(route):
    announce(route, [*STACKED, SPINES[0]], None, None, None)
    route.expect_split(1, 0, 1)
    route.expect_offer(800)
    route.leaf.configure(
        *(line for n in (1, 2) for line in (f"interface stacked{n}", "bandwidth 50000"))
    )
    route.expect_split(4, 0, 1)


def test_next_hops_beyond_the_same_ports_share_their_speed(route):
    for reflector, next_hop in zip(REFLECTORS, BEYOND_FIRST_TWO):
        reflector.announce(route.prefix, next_hop=next_hop)
    route.expect_paths(2)
    route.expect_split(1, 1)
    route.expect_offer(800)


def test_reflectors_that_set_the_next_hop_are_two_routers(route):
    announce(route, REFLECTORS, 100, 400, more=CLIENT)
    route.expect_split(1, 4)
    total = bytes.fromhex(float_octets(500))
    expect_equal(lambda: total in SPINES[3].last_update(route.prefix), True)


def test_reflectors_that_leave_the_next_hop_alone_lead_to_one_router(route):
    for reflector, loopback in zip(REFLECTORS[:2], LOOPBACKS):
        reflector.announce(route.prefix, 100, next_hop=loopback, more=CLIENT)
    REFLECTORS[2].announce(route.prefix, 100, more=reflected_from("10.0.2.2"))
    route.expect_split(1, 1, 2)
    route.expect_offer(200)


def test_a_next_hop_from_two_reflectors_counts_once(route):
    for reflector in REFLECTORS[2:]:
        reflector.announce(route.prefix, 100, next_hop=SPINES[0].address, more=CLIENT)
    REFLECTORS[1].announce(route.prefix, 300, more=reflected_from("10.0.2.2"))
    route.expect_paths(3)
    route.expect_split(1, 3)
    route.expect_offer(400)
    assert "pathSet" in route.shown()


def test_add_path_brings_several_routers_on_one_session(route):
    for n, gbits in enumerate((100, 300)):
        REFLECTORS[3].announce(route.prefix, gbits, next_hop=SPINES[n].address, path_id=n + 1)
    route.expect_split(1, 3)
    route.expect_offer(400)


def test_add_path_copies_with_one_next_hop_are_one_member(route):
    for path_id, gbits in enumerate((50, 300, 50), 1):
        REFLECTORS[0].announce(route.prefix, gbits, path_id=path_id)
    REFLECTORS[1].announce(route.prefix, 100)
    route.expect_paths(4)
    route.expect_split(3, 1)
    route.expect_offer(400)
    assert "pathSet" in route.shown()


def test_a_recursive_next_hop_from_two_reflectors_keeps_its_weight(route):
    announce_recursive(route.prefix, 100, 300)
    REFLECTORS[2].announce(route.prefix, 100, next_hop=LOOPBACKS[0])
    route.expect_paths(3)
    route.expect_split(1, 3)
    route.expect_offer(400)


def test_confederation_members_are_weighted(route):
    announce(route, MEMBERS, 100, 400)
    route.expect_split(1, 4)
    route.expect_offer(500)


def test_restarting_routers_of_one_as_stay_apart(net, route):
    def router_ids():
        neighbors = route.leaf.show("bgp neighbors")
        return {neighbors[each.address]["remoteRouterId"] for each in RESTARTING}

    announce(route, RESTARTING, 100, 400)
    route.expect_split(1, 4)
    for speaker in RESTARTING:
        speaker.close()
    expect_equal(router_ids, {"0.0.0.0"})
    route.expect_offer(500)
    with net.port_speeds("leaf1", {PORTS[1]: 300}):
        route.expect_offer(400)


@pytest.mark.parametrize("next_hop, weights", [(ON_LINK, (1, 0, 3)), (BY_INTERFACE, (0, 1, 3))])
def test_a_next_hop_outside_its_ports_subnets_is_installed(route, next_hop, weights):
    REFLECTORS[0].announce(route.prefix, 100, next_hop=next_hop)
    REFLECTORS[2].announce(route.prefix, 300)
    route.expect_split(*weights)
    expect_equal(lambda: route.in_zebra().get("installed"), True)


def test_a_discarded_next_hop_drops_and_is_no_dead_port(net, route):
    REFLECTORS[0].announce(route.prefix, 100, next_hop=DISCARDED)
    expect_equal(lambda: "blackhole" in route.leaf.run("ip", "route", "show", route.prefix), True)
    assert set(send(net, route.target, count=100).ports("leaf1")) == {None}
    route.expect_offer(100)


def test_distance_tag_metric_and_extra_data_follow_the_best_path(route):
    def expect_in_zebra(**wanted):
        expect_equal(lambda: {key: route.in_zebra().get(key) for key in wanted}, wanted)

    spine = SPINES[0]
    spine.announce(route.prefix)
    expect_in_zebra(distance=20, tag=None, metric=0)
    spine.announce(route.prefix, more=community(1))
    expect_in_zebra(distance=30, tag=10, metric=0)
    spine.announce(route.prefix, more=community(3))
    expect_in_zebra(distance=31, tag=11, metric=0)
    spine.announce(route.prefix, more=med(7))
    expect_in_zebra(distance=20, tag=None, metric=7)

    route.leaf.configure("bgp send-extra-data zebra")
    for origin in (65201, 65202):
        spine.announce(route.prefix, origin=origin)
        expect_in_zebra(asPath=f"{spine.asn} {origin}")
    route.leaf.configure("no bgp send-extra-data zebra")
    assert "pathSet" in route.shown()


def test_a_table_map_takes_effect_at_once_and_keeps_the_path_set(net, route):
    denied, leaf = Route(net), route.leaf
    for each in (route, denied):
        announce(each, SPINES, 100, 200, 300)
    route.expect_split(1, 2, 3)
    leaf.configure(
        f"ip prefix-list denied permit {denied.prefix}",
        "route-map fib deny 10",
        "match ip address prefix-list denied",
        "route-map fib deny 20",
        f"match ip next-hop address {SPINES[1].address}",
        "route-map fib permit 30",
        "set metric 5",
    )
    with in_family(leaf, "table-map fib"):
        route.expect_split(1, 0, 3)
        route.expect_offer(400)
        assert (route.in_zebra()["metric"], "pathSet" in route.shown()) == (5, True)

        leaf.configure("route-map fib deny 20", f"match ip next-hop address {SPINES[2].address}")
        route.expect_split(1, 2)
        SPINES[3].announce(denied.prefix, 400)
        denied.expect_offer(1000)
        assert set(send(net, denied.target, count=100).ports("leaf1")) == {None}
    route.expect_split(1, 2, 3)
    denied.expect_split(1, 2, 3, 4)


def test_an_aggregate_replaces_a_path_set_with_a_blackhole(net, route):
    announce(route, SPINES, 100, 300)
    SPINES[2].announce(route.prefix.replace("0/24", "128/25"))
    route.expect_split(1, 3)
    with in_family(route.leaf, f"aggregate-address {route.prefix}"):
        expect_equal(lambda: set(send(net, route.target, count=100).ports("leaf1")), {None})
    route.expect_split(1, 3)


def test_maximum_paths_limits_the_members(route):
    announce(route, SPINES, 100, 300, 400, 400)
    route.expect_split(1, 3, 4, 4)
    with in_family(route.leaf, "maximum-paths 2"):
        route.expect_split(1, 3)
        route.expect_offer(400)
    route.expect_split(1, 3, 4, 4)


def test_a_dampened_path_carries_nothing(route):
    with in_family(route.leaf, "bgp dampening"):
        announce(route, SPINES, 100, 300, 400)
        for _ in range(4):
            SPINES[2].withdraw(route.prefix)
            SPINES[2].announce(route.prefix, 400)
        dampened = "show bgp ipv4 unicast dampening dampened-paths"
        expect_equal(lambda: route.prefix in route.leaf.vtysh(dampened), True)
        route.expect_split(1, 3)
        route.expect_offer(400)


def test_a_route_follows_the_path_set_that_it_resolves_over(net, route):
    underlay = Route(net)
    announce(underlay, SPINES, 400, 400)
    REFLECTORS[3].announce(route.prefix, next_hop=underlay.target)
    route.expect_split(1, 1)
    SPINES[0].announce(underlay.prefix, 0)
    underlay.expect_split(0, 1)
    route.expect_split(0, 1)
    SPINES[0].announce(underlay.prefix, 400)
    route.expect_split(1, 1)


def cpu_s(leaf):
    fields = Path(f"/proc/{leaf.daemon_pid('bgpd')}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def test_an_awkward_ratio_costs_ordinary_routes_no_more_than_a_round_one(net):
    leaf = net["leaf1"]
    prefixes = [f"100.64.{n // 256}.{n % 256}/32" for n in range(600)]

    def cost_s(*values):
        def check():
            nexthops = leaf.show(f"ip route {prefixes[-1]}").get(prefixes[-1], [{}])[0]
            weights = [each["weight"] for each in nexthops.get("nexthops", []) if "fib" in each]
            assert len(weights) == 4
            assert min(weights) / max(weights) == pytest.approx(values[0] / values[3], abs=0.01)

        before = cpu_s(leaf)
        for start in (0, 300):
            announce_recursive(" ".join(prefixes[start:][:300]), *values)
        eventually(check)
        return cpu_s(leaf) - before

    round_s = cost_s(200, 400, 400, 400)
    assert cost_s(31.41592, 141.4213, 271.8281, 399.9999) < round_s + 0.25


def test_bgpd_outlives_a_terminal_that_goes_while_it_waits(net):
    leaf = net["leaf1"]
    pid = leaf.daemon_pid("bgpd")
    for n in range(250):
        for spine in SPINES:
            spine.announce(f"100.65.{n}.0/24", origin=1000 + n)
    # bgpd writes to a terminal once it has this much for it.
    expect_equal(lambda: len(leaf.vtysh("show fabric groups json")) > 128 * 1024, True)

    for command in ("show fabric groups json", "show fabric groups json | include e"):
        with leaf.daemons_paused("zebra"), socket.socket(socket.AF_UNIX) as terminal:
            terminal.connect(str(leaf.path("/run/frr/bgpd.vty")))
            terminal.sendall(command.encode() + b"\0")
        assert len(leaf.show("fabric groups")["pathSets"]) >= 100
    assert leaf.daemon_pid("bgpd") == pid
