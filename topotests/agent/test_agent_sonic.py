# SPDX-License-Identifier: GPL-2.0-or-later
"""weft-agent on SONiC leaves, whose ACLs miss its probes. agent_fabric.py has the topology."""

from contextlib import ExitStack, closing

import pytest

from lab import probe
from lab.stream import streaming
from lab.wait import eventually, wait_until
from topotests.agent.agent_fabric import (
    BLACK,
    GRAY,
    LOOPBACKS,
    agent_fabric,
    check_that_probes_and_answers_keep_to_their_color,
    expect_offer,
    new_flows,
    ports_taken,
    standing_queue,
)
from topotests.harness.sonic.switch import FPM_LINES, Sonic

# On these links that is 1,250 bytes a second, which a packet every 20 ms exceeds.
AGENT_OPTIONS = ["--large-flow=0.001"]


def describe_fabric():
    fabric = agent_fabric("kernel", gbits=1)
    fabric.switches["leaf2"].bgp_lines.append("bgp fabric class 10 dscp 26 color auto")
    return fabric


def prepare(net):
    net.sonic = {leaf: Sonic.beneath(net, leaf) for leaf in LOOPBACKS}


@pytest.fixture(scope="module", autouse=True)
def stand_ins(topology):
    with ExitStack() as cleanup:
        for leaf, sonic in topology.sonic.items():
            cleanup.enter_context(closing(sonic))
            topology[leaf].configure(*FPM_LINES)
        yield


def test_a_probe_and_its_answer_keep_to_their_color(net, agents, agent):
    wait_until("leaf2 to know its ways back",
               lambda: agents["leaf2"].metric("weft_probes_sent_total"))
    check_that_probes_and_answers_keep_to_their_color(net)
    assert "weft-agent" not in str(net["leaf1"].show("fabric check"))


def test_new_large_flows_leave_a_slow_color(net, agent):
    def start_large_flows_on_gray():
        """On a busy machine the queue may run dry for a moment, and gray is then good again."""
        expect_offer(net, {"black": 100, "gray": 0}, "gray is slower by", timeout_s=0)
        some = new_flows(net, 30)
        ports = probe.send(net, "host1", some).ports("leaf1")
        flows = [flow for flow, port in zip(some, ports) if port == GRAY][:3]
        with streaming(net, {"host1": flows}, round_s=0.02):
            eventually(lambda: check_moved(flows), 10)

    def check_moved(flows):
        assert ports_taken(net, flows) == {BLACK: 3}

    with standing_queue(net["spine2"], "to-leaf2"):
        eventually(start_large_flows_on_gray)
