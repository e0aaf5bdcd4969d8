# SPDX-License-Identifier: GPL-2.0-or-later
"""Neighbours whose first tables arrive together, and are read out of step."""

import signal
import socket

from bench.scale.leaves import WeftLeaf
from bench.scale.rig import rigged
from bench.scale.spines import WHOLE_UNITS, Scale
from lab.sockets import SO_SNDBUFFORCE

SCALE = Scale(spines=8, origins=64, prefixes=4096)


def test_each_route_is_written_once():
    # No channel: a first advert that comes amid the selection rightly moves routes to its set.
    with rigged(WeftLeaf, SCALE) as rig:
        bgpd = rig.leaf.processes["bgpd"]

        def send():
            bgpd.send_signal(signal.SIGSTOP)
            for spine, session in enumerate(rig.spines.sessions):
                # Under bgpd's input queue limit, past which it waits for a keepalive.
                delay = rig.spines.updates(spine, WHOLE_UNITS, 1) * (150 if spine else 0)
                session.setsockopt(socket.SOL_SOCKET, SO_SNDBUFFORCE, 1 << 24)
                session.sendall(delay + rig.spines.table(spine, WHOLE_UNITS))
            bgpd.send_signal(signal.SIGCONT)

        rig.timed(send)
        assert rig.leaf.node.show("fabric summary")["bgpd"]["routeWrites"] == SCALE.prefixes
