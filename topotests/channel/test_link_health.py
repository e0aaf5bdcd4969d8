# SPDX-License-Identifier: GPL-2.0-or-later
"""Links that lose packets where no counter sees it, or that keep flapping.

  host1 -- leaf1 --- spine1 to spine4 --- leaf2 -- host2

A bridge is spliced into leaf1's cables to spine1, spine3 and spine4, and into spine2's to leaf2.
"""
import re
from contextlib import ExitStack

import pytest

from lab import probe
from lab.agent import Agent
from lab.clos import leaf_spine
from lab.splice import Splice
from lab.stream import streaming
from lab.wait import eventually
from topotests.harness.expect import expect_equal, expect_healthy, expect_split, path_values

SPINES = [f"spine{n}" for n in range(1, 5)]
SENDERS = {"spine1": "leaf1", "spine2": "spine2", "spine3": "leaf1", "spine4": "leaf1"}
PREFIX = "10.2.1.0/24"
LOSSY = "drained, as it is lossy or flapping"


def describe_fabric():
    fabric = leaf_spine(spines=4, links_per_leaf=(1, 1))
    for spine in SPINES:
        fabric.add_outsider(f"cable-{spine}")
    return fabric


def prepare(network):
    network.splices = {
        spine: Splice(network, spine, "to-leaf1" if sender == "leaf1" else "to-leaf2",
                      f"cable-{spine}")
        for spine, sender in SENDERS.items()
    }


def losing(net, spine, part, protocol="all"):
    return net.splices[spine].losing(SENDERS[spine], part, protocol)


def traffic(net):
    flows = probe.flows_between(net.fabric, "host1", "host2", 4, 100)
    return streaming(net, {"host1": flows}, round_s=0.025)


def link(switch, port):
    return next(each for each in switch.show("fabric links")["links"] if each["interface"] == port)


def expect_problem(switch, pattern):
    def check():
        problems = switch.show("fabric check")["problems"]
        assert any(re.match(pattern, each) for each in problems), problems

    eventually(check)


def expect_all_but(net, *spines):
    expect_split(net, "leaf1", {spine: 1 for spine in SPINES if spine not in spines})


@pytest.fixture
def net(net):
    for name in net.fabric.switches:
        for port in net.fabric.fabric_ports(name):
            expect_equal(lambda: link(net[name], port.name).get("health"), "good")
    expect_all_but(net)
    return net


def test_a_lossy_uplink_is_drained_named_and_used_again(net):
    with losing(net, "spine1", 0.01):
        with traffic(net):
            expect_problem(net["leaf1"], r"to-spine1 loses [0-3]\.?\d*% of what it sends")
        expect_problem(net["spine1"], r"to-leaf1 loses .*% of what it receives")
        expect_all_but(net, "spine1")
        assert path_values(net["leaf1"], PREFIX, "why")["to-spine1"] == LOSSY
        assert "receivedLossPpm" not in link(net["leaf1"], "to-spine1")
        expect_split(net, "leaf2", dict.fromkeys(SPINES, 1), "host1", source="host2")
    expect_all_but(net)
    expect_healthy(net["leaf1"])


def test_the_metrics_and_the_log_name_the_direction_and_the_rate(net):
    def check(agent, port, direction, other):
        assert 0.02 < agent.metric(f"weft_link_{direction}_loss_ratio", port=port) < 0.2
        assert agent.metric(f"weft_link_{other}_loss_ratio", port=port) == 0
        assert agent.metric("weft_link_channel_up", port=port) == 1

    with ExitStack() as cleanup:
        leaf, spine = Agent(net["leaf1"]), Agent(net["spine4"])
        cleanup.callback(leaf.stop)
        cleanup.callback(spine.stop)
        with losing(net, "spine4", 0.07), traffic(net):
            eventually(lambda: check(leaf, "to-spine4", "sent", "received"))
            eventually(lambda: check(spine, "to-leaf1", "received", "sent"))
    for switch, port, verb in (("leaf1", "to-spine4", "sends"), ("spine4", "to-leaf1", "receives")):
        assert re.search(rf"{port} is lossy: it loses [\d.]+% of what it {verb}",
                         (net[switch].logs / "bgpd.log").read_text())


def test_a_pin_leaves_a_lossy_uplink(net):
    def pin():
        return net["leaf1"].show("fabric pins")["pins"][0]

    lines = ("bgp fabric uplinks " + " ".join(f"to-{spine}" for spine in SPINES),
             "bgp fabric pin 10.1.1.0/24 uplink to-spine3")
    net["leaf1"].configure_bgp("bgp fabric mode static", *lines)
    try:
        expect_split(net, "leaf1", {"spine3": 1}, families=(4,))
        with losing(net, "spine3", 0.05), traffic(net):
            expect_equal(lambda: "lossy" in pin().get("why", ""), True)
            assert pin()["state"] == "fallback" and "to-spine3" not in pin()["now"]
            expect_split(net, "leaf1", {"spine1": 1, "spine2": 1, "spine4": 1}, families=(4,))
        expect_split(net, "leaf1", {"spine3": 1}, families=(4,))
    finally:
        net["leaf1"].configure_bgp("no bgp fabric pin 10.1.1.0/24", "no bgp fabric uplinks",
                                   "bgp fabric mode capacity")


def test_a_far_downlink_that_drops_all_ipv4_is_avoided(net):
    with losing(net, "spine2", 1, "ip"):
        with traffic(net):
            expect_problem(net["spine2"], "to-leaf2 loses .* of what it sends")
        expect_all_but(net, "spine2")


def test_the_floor_keeps_the_least_bad(net):
    def reasons():
        return path_values(net["leaf1"], PREFIX, "why")

    with ExitStack() as stack:
        for spine, part in (("spine1", 0.3), ("spine3", 0.3), ("spine4", 0.02)):
            stack.enter_context(losing(net, spine, part))
        with traffic(net):
            expect_problem(net["leaf1"], "to-spine4 stays in use")
            expect_equal(lambda: [port for port, why in reasons().items() if why == LOSSY],
                         ["to-spine1", "to-spine3"])
        flows = probe.flows_between(net.fabric, "host1", "host2", 4, 200)
        assert set(probe.send(net, "host1", flows).neighbor_shares("leaf1")) == {"spine2", "spine4"}


def test_a_flapping_uplink_is_held_out(net):
    def is_up():
        return link(net["leaf2"], "to-spine1")["up"]

    for state in ("down", "up") * 8:
        net["leaf2"].ip(f"link set dev to-spine1 {state}")
        expect_equal(is_up, state == "up")
    net.wait_until_converged()
    expect_problem(net["leaf2"], "to-spine1 is flapping")
    expect_equal(lambda: path_values(net["leaf2"], "10.1.1.0/24", "why").get("to-spine1"), LOSSY)
    expect_split(net, "leaf2", dict.fromkeys(SPINES[1:], 1), "host1", source="host2")
    expect_all_but(net, "spine1")

    assert "no such" in net["leaf2"].attempt(
        *net["leaf2"].vtysh_argv("clear fabric dampening to-nowhere")).stdout
    net["leaf2"].vtysh("clear fabric dampening to-spine1")
    net["spine1"].vtysh("clear fabric dampening")
    assert link(net["leaf2"], "to-spine1")["health"] != "flapping"
    expect_all_but(net)
