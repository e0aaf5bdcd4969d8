# SPDX-License-Identifier: GPL-2.0-or-later
"""Colours and AIGP on the wire, sessions that disagree, and an operator's mistakes.

                   +--- black ---+
  host1 -- leaf1 --+--- gray ----+-- other (ExaBGP, a router on each link)
           |  |    +--- red -----+
           |  |    +--- none ----+
           |  +------- black ------- raw (a socket)
           +---------- black ------- leaf2 -- host2
"""

import os
import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from lab import probe
from lab.clos import add_leaves
from lab.fabric import Fabric
from lab.wait import eventually
from topotests.harness.capture import capturing
from topotests.harness.colors import (
    NAMES,
    advertise_services,
    color_cable,
    expect_dropped,
    expect_ports,
    flows_to,
    path_colors,
    service,
)
from topotests.harness.exabgp import speaking
from topotests.harness.expect import expect_equal, expect_healthy, session_drops
from topotests.harness.raw_bgp import NOTIFICATION, raw_session

BLACK, GRAY, RED, PLAIN = (f"to-other-{n}" for n in (1, 2, 3, 4))
NEIGHBORS = {BLACK: "172.16.1.2", GRAY: "172.16.2.2", RED: "172.16.3.2", PLAIN: "172.16.4.2"}
RAW = "172.16.5.2"

OWN = {1: None, 2: "black", 3: "gray", 4: "black backup gray", 5: "gray backup all", 6: "all"}
FAR_BLACK, FAR_UNCOLORED = 11, 12
AIGP_HEAD = "801a0b01000b"
AIGP_ZERO = AIGP_HEAD + "00" * 8
CONNECTION_REJECTED, HARD_RESET = (6, 5), (6, 9)


def describe_fabric():
    fabric = Fabric()
    add_leaves(fabric, 2, 1)
    for switch in fabric.switches.values():
        switch.bgp_lines += NAMES
    fabric.connect("leaf1", "leaf2")
    color_cable(fabric, "leaf1", "to-leaf2", "black")
    for name, links in (("other", 4), ("raw", 1)):
        fabric.add_outsider(name)
        fabric.connect("leaf1", name, links=links, numbered=True)

    addresses = [*NEIGHBORS.values(), RAW]
    lines = fabric.switches["leaf1"].bgp_lines
    for address, name in zip(addresses, ("black", "gray", "red", None, "black")):
        lines += [f"neighbor {address} remote-as external", f"neighbor {address} passive"]
        lines += [f"neighbor {address} timers connect 1"]
        lines += [f"neighbor {address} fabric-color {name}"] if name else []
    lines += ["address-family ipv4 unicast", *(f"neighbor {each} activate" for each in addresses)]
    lines += ["exit-address-family"]
    return fabric


@pytest.fixture(scope="module", autouse=True)
def services(topology):
    advertise_services(topology, "leaf1", "host1", OWN)
    advertise_services(topology, "leaf2", "host2", {FAR_BLACK: "black", FAR_UNCOLORED: None})


@pytest.fixture(scope="module")
def other(topology):
    with speaking(topology, "other") as speaker:
        yield speaker


def color(number, flags=0):
    return f"030b{flags:04x}{number:08x}"


def aigp(metric):
    return f"attribute [ 0x1a 0x80 0x01000b{metric:016x} ]"


def heard(other, prefix):
    """By port, the Color communities of the route, and then its AIGP metric if it has one."""
    found = {}
    for port in NEIGHBORS:
        communities = other.received(port, prefix)
        if communities is not None:
            found[port] = [each for each in communities if each.startswith("030b")]
            # ExaBGP 4.2 does not decode AIGP on eBGP.
            octets = other.history(port, prefix)[-1]["octets"]
            found[port] += [int(each, 16) for each in re.findall(f"{AIGP_HEAD}(.{{16}})", octets)]
    return found


def ipv4_flows(net, number):
    return flows_to(net, number, 100)[:100]


@pytest.mark.parametrize(
    "number, copies",
    [
        (1, {BLACK: [], GRAY: [], RED: [], PLAIN: []}),
        (2, {BLACK: [color(100)], PLAIN: [color(100)]}),
        (4, {BLACK: [color(100), 0], GRAY: [color(200)], PLAIN: [color(100)]}),
        (5, {BLACK: [color(100)], GRAY: [color(200), 0], RED: [color(300)], PLAIN: [color(200)]}),
        (6, {BLACK: [color(100)], GRAY: [color(200)], RED: [color(300)], PLAIN: []}),
    ],
)
def test_another_make_of_router_reads_our_colors_and_aigp(net, other, number, copies):
    expect_equal(lambda: heard(other, service(number)[0]), copies)


def test_tshark_reads_the_primarys_aigp_as_zero(net, other):
    with capturing(net["leaf1"], BLACK, "tcp port 179") as capture:
        net["leaf1"].vtysh(f"clear bgp ipv4 unicast {NEIGHBORS[BLACK]} soft out")
        metric = "bgp.update.attribute.aigp.accu_igp_metric"
        capture.wait_for(f"bgp.nlri_prefix == 10.200.4.0 && {metric} == 0")


def test_its_primary_is_used_then_its_backup_and_aigp_grows_in_transit(net, other):
    prefix, flows = service(21)[0], ipv4_flows(net, 21)
    other.announce(GRAY, prefix, color(200), extra=aigp(0))
    other.announce(BLACK, prefix, color(100))
    expect_equal(lambda: path_colors(net["leaf1"], prefix), {BLACK: "black", GRAY: "gray"})
    expect_ports(net, flows, {GRAY})

    other.announce(GRAY, prefix, color(200))
    other.announce(BLACK, prefix, color(100), extra=aigp(7))
    expect_ports(net, flows, {BLACK})
    expect_equal(lambda: net["leaf2"].show(f"bgp ipv4 {prefix}")["paths"][0].get("aigpMetric"), 8)

    # Only its presence counts.
    other.announce(GRAY, prefix, color(200), extra=aigp(500))
    expect_ports(net, flows, {BLACK, GRAY})


def test_a_route_of_two_colors_is_sent_on_both_and_on_no_third(net, other):
    prefix, both = service(22)[0], [color(100), color(200, flags=0x4000)]
    other.announce(PLAIN, prefix, *both)
    expect_equal(lambda: heard(other, prefix), {BLACK: both, GRAY: both, PLAIN: both})
    expect_ports(net, ipv4_flows(net, 22), {PLAIN})
    assert other.history(RED, prefix) == []


def test_an_uncolored_route_takes_the_color_of_its_session(net, other):
    prefix = service(23)[0]
    other.announce(GRAY, prefix)
    expect_equal(lambda: heard(other, prefix), {GRAY: [color(200)], PLAIN: [color(200)]})
    assert path_colors(net["leaf1"], prefix) == {GRAY: "gray"}


def test_a_route_of_another_color_is_hidden_with_the_reason(net, other):
    prefix, flows = service(24)[0], ipv4_flows(net, 24)
    other.announce(BLACK, prefix, color(100))
    expect_ports(net, flows, {BLACK})

    other.announce(BLACK, prefix, color(200))
    expect_dropped(net, flows)
    route = net["leaf1"].show(f"fabric route {prefix}")
    assert route["paths"] == []
    assert [(each["color"], each["why"]) for each in route["hidden"]] == [
        ("gray", "the session's color is black")
    ]
    expect_equal(lambda: heard(other, prefix), {})

    with session_colored(net["leaf1"], NEIGHBORS[BLACK], "gray"):
        expect_ports(net, flows, {BLACK})
    expect_dropped(net, flows)


@contextmanager
def session_colored(switch, neighbor, choice):
    switch.configure_bgp(f"neighbor {neighbor} fabric-color {choice}")
    try:
        yield
    finally:
        switch.configure_bgp(f"neighbor {neighbor} fabric-color black")


def test_a_route_with_only_exclusive_paths_is_not_sent_on_an_uncolored_session(net, other):
    prefix = service(25)[0]
    other.announce(RED, prefix, color(300))
    expect_equal(lambda: set(heard(other, prefix)), {RED, PLAIN})
    with net["leaf1"].bgp_configured("bgp fabric color red exclusive"):
        expect_equal(lambda: set(heard(other, prefix)), {RED})
    expect_equal(lambda: set(heard(other, prefix)), {RED, PLAIN})


def reload(switch, config):
    prefix, saved = Path(os.environ["WEFT_PREFIX"]), "/etc/frr/frr.conf"
    switch.path(saved).write_text(config)
    folders = ["--bindir", str(prefix / "bin"), "--confdir", "/etc/frr", "--rundir", "/run/frr"]
    switch.run(str(prefix / "lib/frr/frr-reload.py"), "--reload", "--stdout", *folders, saved)


def test_recoloring_by_frr_reload_never_sends_another_colors_routes(net, other):
    leaf = net["leaf1"]
    uncolored, black, gray = (service(number)[0] for number in (1, 2, 3))
    red = service(26)[0]
    other.announce(PLAIN, red, color(300))
    expect_equal(lambda: set(heard(other, red)), {RED, PLAIN})
    config = leaf.running_config().partition("Current configuration:")[2]
    line = f"neighbor {NEIGHBORS[BLACK]} fabric-color"
    drops = session_drops(leaf)

    def sent():
        return {each for each in (uncolored, black, gray) if BLACK in heard(other, each)}

    reload(leaf, config.replace(f"{line} black", f"{line} gray"))
    try:
        expect_equal(sent, {uncolored, gray})
    finally:
        leaf.configure_bgp(f"{line} black")
    expect_equal(sent, {uncolored, black})
    assert other.history(BLACK, red) == []
    assert None not in other.history(BLACK, uncolored)
    assert session_drops(leaf) == drops


def expect_problem(switch, text):
    def check():
        verdict = switch.show("fabric check")
        assert not verdict["ok"] and any(text in each for each in verdict["problems"]), verdict
        rows = switch.show("fabric neighbors")["neighbors"]
        assert any(text in row.get("mismatch", "") for row in rows)

    eventually(check)


def test_a_loose_mismatch_keeps_the_session_and_is_reported_at_both_ends(net):
    leaf1, leaf2 = net["leaf1"], net["leaf2"]
    expect_ports(net, flows_to(net, FAR_BLACK), {"to-leaf2"})
    drops = session_drops(leaf2)
    with session_colored(leaf1, "to-leaf2", "gray"):
        expect_problem(leaf1, "has color black, and we have gray")
        expect_problem(leaf2, "has color gray, and we have black")
        expect_dropped(net, flows_to(net, FAR_BLACK))
        assert probe.send(net, "host1", flows_to(net, FAR_UNCOLORED)).lost == 0
    expect_ports(net, flows_to(net, FAR_BLACK), {"to-leaf2"})
    expect_healthy(leaf1)
    expect_healthy(leaf2)
    assert session_drops(leaf2) == drops


def test_a_strict_mismatch_refuses_the_session_and_is_reported_at_both_ends(net):
    leaf1, leaf2, flows = net["leaf1"], net["leaf2"], flows_to(net, FAR_UNCOLORED)
    with session_colored(leaf1, "to-leaf2", "black strict"):
        expect_problem(leaf1, "has strict color none, and we have black")
        expect_problem(leaf2, "has strict color black, and we have none")
        with session_colored(leaf2, "to-leaf1", "gray strict"):
            expect_problem(leaf1, "has strict color gray, and we have black")
            expect_problem(leaf2, "has strict color black, and we have gray")
            expect_dropped(net, flows)

            leaf2.configure_bgp("neighbor to-leaf1 fabric-color black strict")
            expect_ports(net, flows, {"to-leaf2"})
            expect_healthy(leaf1)
            expect_healthy(leaf2)


@pytest.mark.parametrize(
    "choice, capability, answer",
    [
        ("black strict", "f00400000064", "accepted"),
        ("black strict", "f004000000c8", CONNECTION_REJECTED),
        ("black strict", "f003000064", CONNECTION_REJECTED),
        ("black", "f003000064", "accepted"),
        ("black", "f000 ef00 ef0457454654 ef055745465401", "accepted"),
        ("black", "f0ff00000064", (2, 0)),
    ],
    ids=["same", "other", "short", "short and loose", "empty and cut", "past the parameter"],
)
def test_a_capability_that_cannot_be_read_counts_as_none(net, choice, capability, answer):
    with session_colored(net["leaf1"], RAW, choice):
        with raw_session(net, "raw", bytes.fromhex(capability)) as peer:
            assert peer.answer == answer
            if answer == "accepted":
                assert ("f00400000064" in peer.their_open.hex()) == ("strict" in choice)

                def state():
                    rows = net["leaf1"].show("fabric neighbors")["neighbors"]
                    return [(r["established"], r["weft"]) for r in rows if r["neighbor"] == RAW]

                expect_equal(state, [(True, False)])


# A restart time of 120 s, the N bit, and IPv4 unicast with its forwarding kept.
GRACEFUL_RESTART = "4006 4078 00010180"


def test_a_new_strict_color_leaves_the_neighbor_no_stale_routes(net):
    with raw_session(net, "raw", bytes.fromhex(GRACEFUL_RESTART)) as peer:
        peer.announce(service(27)[0], b"")
        expect_ports(net, ipv4_flows(net, 27), {"to-raw"})
        with session_colored(net["leaf1"], RAW, "black strict"):
            kind, body = peer.receive()
            while kind != NOTIFICATION:
                kind, body = peer.receive()
            assert tuple(body[:2]) == HARD_RESET


def test_a_neighbor_that_restarts_in_another_strict_color_loses_its_stale_routes(net):
    prefix, flows = service(28)[0], ipv4_flows(net, 28)

    def opened_in(number):
        return raw_session(net, "raw", bytes.fromhex(f"{GRACEFUL_RESTART} f004{number:08x}"))

    def stale():
        return [path.get("stale") for path in net["leaf1"].show(f"bgp ipv4 {prefix}")["paths"]]

    with session_colored(net["leaf1"], RAW, "black strict"):
        with opened_in(100) as peer:
            peer.announce(prefix, b"")
            expect_ports(net, flows, {"to-raw"})
        expect_equal(stale, [True])
        with opened_in(200) as peer:
            assert peer.answer == CONNECTION_REJECTED
        expect_dropped(net, flows)


AIGP_ATTRIBUTES = [
    (AIGP_ZERO, True),
    ("801a0f 090004aa 01000b0000000000000005", True),  # after a TLV of unknown type
    ("801a0a 01000a00000000000000", False),  # the metric is short
    ("801a0b 0100200000000000000000", False),  # the TLV overruns the attribute
    ("801a03 090000", False),  # a TLV shorter than its own header
    ("801a02 0100", False),
    ("801a0b 01000bffffffffffffffff", False),
]


def test_a_malformed_aigp_is_dropped_and_the_route_kept(net):
    def primaries():
        routes = (net["leaf1"].show(f"fabric route {prefix}") for prefix in prefixes)
        return [[path["primary"] for path in route.get("paths", [])] for route in routes]

    prefixes = [service(30 + n)[0] for n in range(len(AIGP_ATTRIBUTES))]
    with raw_session(net, "raw") as peer:
        for prefix, (attribute, _) in zip(prefixes, AIGP_ATTRIBUTES):
            peer.announce(prefix, bytes.fromhex(attribute))
        expect_equal(primaries, [[primary] for _, primary in AIGP_ATTRIBUTES])
        expect_ports(net, ipv4_flows(net, 32), {"to-raw"})


def test_a_transitive_aigp_is_dropped_and_the_route_kept(net):
    bad, good = service(40)[0], service(41)[0]
    with raw_session(net, "raw") as peer:
        peer.announce(bad, bytes.fromhex("c0" + AIGP_ZERO[2:]))
        peer.announce(good, b"")
        expect_ports(net, ipv4_flows(net, 41), {"to-raw"})
        paths = net["leaf1"].show(f"fabric route {bad}").get("paths", [])
        assert [path["primary"] for path in paths] == [False]


def refusal(switch, line):
    result = switch.attempt(*switch.vtysh_argv("configure terminal", "router bgp", line))
    assert result.returncode
    return result.stdout


@pytest.mark.parametrize(
    "line, reason",
    [
        ("neighbor to-leaf2 fabric-color pink", "pink"),
        ("neighbor to-leaf2 fabric-color 0", "4294967295"),
        ("bgp fabric class 1 color 4294967296", "4294967295"),
        ("bgp fabric color black fallback pink", "pink"),
        ("bgp fabric color pink exclusive", "pink"),
        ("bgp fabric advertise 10.9.0.0/16 color black backup pink", "pink"),
        ("bgp fabric advertise 10.9.0.0/16 color black backup 100", "other than itself"),
        ("bgp fabric color 400 name black", "Two colors"),
        ("bgp fabric color 400 name any", "keyword"),
        ("bgp fabric color black fallback black", "loop"),
        ("bgp fabric class 1 udp-source-port 2000-1000 color black", "reversed"),
        ("bgp fabric class 1 udp-source-port 1-65536 color black", "too large"),
        ("bgp fabric class 1 dest-qp 0-16777216 color black", "too large"),
        ("bgp fabric class 1 source-qp 5 color black", "LO-HI"),
    ],
)
def test_a_bad_line_is_refused_with_the_reason_and_changes_nothing(topology, line, reason):
    leaf = topology["leaf1"]
    before = leaf.running_config()
    assert reason in refusal(leaf, line)
    assert leaf.running_config() == before


def test_a_long_loop_or_chain_of_fallbacks_is_refused(net):
    leaf = net["leaf2"]
    with leaf.bgp_configured(*(f"bgp fabric color {n} fallback {n + 1}" for n in range(1, 8))):
        assert "loop" in refusal(leaf, "bgp fabric color 8 fallback 1")
        assert "more than 7" in refusal(leaf, "bgp fabric color 8 fallback 9")


def test_a_class_that_can_never_match_is_pointed_out(net):
    leaf = net["leaf1"]
    lines = [
        "bgp fabric class 1 udp-source-port 100-200 color black",
        "bgp fabric class 2 dscp 5 udp-source-port 150-160 color gray",
        "bgp fabric class 3 udp-source-port 150-201 color gray",
        "bgp fabric class 4 dest-qp 1-2 vni 7 color gray",
    ]
    with leaf.bgp_configured(*lines):
        assert re.findall("bgp fabric class.*", leaf.running_config()) == lines
        expect_equal(lambda: leaf.show("fabric check")["warnings"], [
            "class 2 can never match: class 1 takes all its packets",
            "class 4 can never match: no packet has both a VNI and a queue pair",
        ])
