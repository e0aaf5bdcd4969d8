# SPDX-License-Identifier: GPL-2.0-or-later
"""The management network is a VRF of the switch.

  station (NATS) --- mgmt, in VRF management --- switch (an agent and a controller)
"""

import http.client
import socket
from contextlib import ExitStack

import pytest

from lab.agent import METRICS_PORT
from lab.node import stop
from lab.runner import add_node
from lab.station import connect, station_on
from lab.wait import wait_until

pytestmark = pytest.mark.needs_link_type("vrf table 10")

STATION, SWITCH = "192.0.2.1", "192.0.2.2"


def metrics(node, port):
    client = http.client.HTTPConnection("127.0.0.1", port)
    with connect(node, SWITCH, port) as client.sock:
        client.request("GET", "/metrics", headers={"Authorization": "Basic d2VmdDpzZXNhbWU="})
        return client.getresponse().read().decode()


def test_nats_and_metrics_are_in_the_vrf_and_probes_are_not(tmp_path):
    with ExitStack() as cleanup:
        server, switch = (add_node(name, tmp_path, cleanup) for name in ("station", "switch"))
        server.ip("link set dev lo up",
                  f"link add name mgmt up type veth peer name mgmt netns {switch.pid}",
                  f"address add {STATION}/24 dev mgmt")
        switch.ip("link set dev lo up", "link add name management up type vrf table 10",
                  "link set dev mgmt master management up", f"address add {SWITCH}/24 dev mgmt")
        station = cleanup.enter_context(station_on(server, ["switch"], STATION))

        def start(role, name, program, *options):
            argv = [program, *station.client_options(role, name), "--management-vrf=management"]
            cleanup.callback(stop, switch.start(*argv, *options, log=f"{program}.log"))

        (tmp_path / "password").write_text("sesame\n")
        start("switch", "switch", "weft-agent", f"--metrics={SWITCH}")
        start("controller", "controller1", "weft-controller", f"--listen={SWITCH}:9863",
              f"--password-file={tmp_path}/password", f"--state={tmp_path}")
        wait_until("the agent", lambda: "weft_nats_up 1\n" in metrics(server, METRICS_PORT))
        wait_until("the controller", lambda: "_nats_up 1\n" in metrics(server, 9863))

        with switch.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            sender.settimeout(20)
            sender.sendto(bytes(44), ("127.0.0.1", 862))
            assert len(sender.recv(100)) == 44
