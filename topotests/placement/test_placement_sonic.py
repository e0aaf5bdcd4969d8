# SPDX-License-Identifier: GPL-2.0-or-later
"""leaf1 is a SONiC switch that forwards by its own tables, and parts TCP flows that collide.

                          +-- spine1 --+
  four servers -- leaf1 --+-- spine2 --+-- leaf2 -- four servers
                          +-- spine3 --+
                          +-- spine4 --+
"""

from contextlib import closing

import pytest

from lab.bulk import Flows
from lab.shaped import SPINES, Links, check_even, describe, server, shape
from lab.wait import eventually
from topotests.harness.dynamic import in_dynamic_mode
from topotests.harness.expect import expect_equal, expect_healthy
from topotests.harness.sonic.switch import FPM_LINES, Sonic

LINKS = Links(mbits=5)
PACKETS_PER_S = LINKS.bytes_per_s // 1500


def describe_fabric():
    return in_dynamic_mode(describe((SPINES, SPINES), "kernel"))


def prepare(net):
    net.sonic = Sonic.beneath(net, "leaf1")
    net.sonic.slow_links(LINKS.bytes_per_s)


@pytest.fixture(scope="module")
def sonic(topology):
    with closing(topology.sonic):
        topology.wait_until_converged()
        topology["leaf1"].configure(*FPM_LINES)
        shape(topology, LINKS)
        yield topology.sonic


def test_tcp_flows_are_parted_by_an_entry_each(net, sonic):
    def check_placed():
        spines = flows.check_apart(PACKETS_PER_S)
        ports = {int(each["L4_SRC_PORT"]): each["REDIRECT_ACTION"].partition("@to-")[2]
                 for each in list(sonic.asic.entries.values())}
        assert [ports.get(each.sender.getsockname()[1]) for each in flows.connections] == spines

    eventually(lambda: check_even(net))
    expect_equal(lambda: len(sonic.orchagent.routing.weights("10.2.1.0/24")), SPINES)
    with closing(Flows(net, "leaf1")) as flows:
        for n in range(SPINES):
            flows.add(server(1, n), server(2, n), "spine1")
        with flows.sending():
            eventually(check_placed)
            expect_healthy(net["leaf1"])
