# SPDX-License-Identifier: GPL-2.0-or-later
"""A server that runs Weft weights its planes as a leaf weights its spines.

      plane1  plane2  plane3  plane4        a switch each
       eth1    eth2    eth3    eth4
      server1 (emu)   server2 (kernel)      server-planes.conf
"""

import socket
from contextlib import ExitStack

import pytest

from lab import probe
from lab.fabric import FAMILIES, Fabric
from lab.flows import ROCE_PORT
from lab.wait import eventually
from topotests.harness.expect import assert_shares
from topotests.shapes.example_fabric import add_switch, each_way, plug
from topotests.static.tenant_fabric import SOCKET_FAMILIES, SPREAD_FLOWS, SPREAD_POINTS

PLANES = (1, 2, 3, 4)
EVEN = {f"eth{n}": 1 for n in PLANES}
# No session runs out while a test waits.
SLOW_TIMERS = "timers bgp 20 180"


def describe_fabric():
    fabric = Fabric()
    for n in PLANES:
        add_switch(fabric, "plane", n).bgp_lines.append(SLOW_TIMERS)
    for server in (1, 2):
        switch = add_switch(fabric, "server", server, "server-planes")
        switch.config = switch.config.replace(" bgp router-id", f" {SLOW_TIMERS}\n bgp router-id")
        for n in PLANES:
            plug(fabric, f"server{server}", f"eth{n}", f"plane{n}", f"swp{server}")
    return fabric


def address_of(server, family):
    return f"10.1.{server}1.2" if family == 4 else f"2001:db8:1:{server}1::2"


def send_from_sockets(net, near, far, family):
    """The server's own stack chooses the way, as it would not for a raw packet's ports."""
    trace = probe.Trace(net.fabric, [], [{} for _ in range(SPREAD_FLOWS)], [])
    with ExitStack() as cleanup, net[f"server{near}"].entered():
        recorder = probe.Recorder(net, trace, cleanup)
        for index in range(SPREAD_FLOWS):
            with socket.socket(SOCKET_FAMILIES[family], socket.SOCK_DGRAM) as sender:
                sender.bind((address_of(near, family), 0))
                try:
                    sender.sendto(recorder.payload(index), (address_of(far, family), ROCE_PORT))
                except OSError as error:
                    raise AssertionError(error) from None
        recorder.wait_for(SPREAD_FLOWS)
    return trace


def expect_planes(net, near, far, weights):
    def check():
        for family in FAMILIES:
            trace = send_from_sockets(net, near, far, family)
            assert all(len(exits) == 2 for exits in trace.exits), "a packet was lost"
            assert_shares(trace.port_shares(f"server{near}"), weights, SPREAD_POINTS)

    eventually(check)


@each_way
def test_planes_are_weighted_by_their_way_to_the_far_server(net, near, far):
    with net.port_speeds("plane1", {f"swp{far}": 200}):
        expect_planes(net, near, far, {"eth1": 1, "eth2": 2, "eth3": 2, "eth4": 2})


@each_way
@pytest.mark.parametrize("end", ["near", "far"])
def test_a_plane_that_has_lost_either_server_is_left(net, near, far, end):
    expect_planes(net, near, far, EVEN)
    # With the plane's bgpd stopped, only the carrier or the channel can tell.
    with (net["plane2"].daemons_paused("bgpd"),
          net.link_down("plane2", f"swp{near if end == 'near' else far}")):
        expect_planes(net, near, far, {"eth1": 1, "eth3": 1, "eth4": 1})
