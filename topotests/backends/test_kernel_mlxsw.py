# SPDX-License-Identifier: GPL-2.0-or-later
"""The kernel back end, where sysfs shows a Spectrum. The ports are veths, so nothing is offloaded.

shim_switch.py draws the switch.
"""

import json
import socket

import pytest

from backend_rig import SPEED, flow, frame, group, many_flows, paths, placing_state, state
from lab.wait import eventually
from shim_client import pb, settings
from shim_switch import ifindex
from shim_traffic import repeating

SPECTRUM1, SPECTRUM2, CONNECTX = "CB84", "CF6C", "1021"
SOL_PACKET, PACKET_QDISC_BYPASS = 263, 20
WEIGHTS = (3, 1, 0, 0)
ON_THE_BUS = """
mount -t tmpfs tmpfs /sys/bus
mkdir -p /sys/bus/pci/devices/0000:03:00.0
echo "pci:v000015B3d0000$0sv000015B3sd0000$0bc02sc00i00" >/sys/bus/pci/devices/0000:03:00.0/modalias
exec "$@"
"""


@pytest.fixture
def backend():
    return "kernel"


def start(rig, device, *options, state):
    rig.launch = lambda *given: rig.spawn("unshare", "--mount", "sh", "-ec", ON_THE_BUS, device,
                                          "weft-shim", "-N", rig.name, *given)
    return rig.start(*options, state=state)


def resilient(rig):
    objects = json.loads(rig.inside.run("ip -json nexthop"))
    (table,) = (each["resilient_args"] for each in objects if "resilient_args" in each)
    return table


@pytest.mark.parametrize("device, options, buckets", [
    (SPECTRUM1, [], 512),
    (SPECTRUM2, [], 256),
    (SPECTRUM2, ["--buckets=8"], 32),
    (SPECTRUM2, ["--buckets=300"], 512),
    (CONNECTX, ["--buckets=300"], 300),
])
def test_a_group_has_a_size_that_the_driver_takes(rig, device, options, buckets):
    start(rig, device, *options, state=state(weights=WEIGHTS))
    rig.expect_split(many_flows(), WEIGHTS)
    assert resilient(rig)["buckets"] == buckets


def test_a_bucket_waits_for_a_gap_that_the_driver_can_see(rig):
    zebra = start(rig, SPECTRUM2, state=state(weights=WEIGHTS))
    zebra.apply(paths(weights=(1, 1, 0, 0), gap_us=10_000, force_ms=60_000))
    assert resilient(rig)["idle_timer"] == 1


def test_load_that_passes_the_qdisc_by_is_sensed(rig):
    def check():
        loads = {each.ifindex: each.load.utilization_percent for each in zebra.status().ports}
        assert loads[ifindex(1)] > 40 and loads[ifindex(2)] < 10, loads

    rig.shape(1, SPEED)
    zebra = start(rig, SPECTRUM2, state=[*state(weights=WEIGHTS, speed=SPEED),
                                         settings(sensing=pb.Sensing(half_life_ms=100))])
    rig.expect_split(many_flows(), WEIGHTS)
    eventually(lambda: check_idle(zebra))
    with rig.inside.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as chip:
        chip.bind(("p1", 0))
        chip.setsockopt(SOL_PACKET, PACKET_QDISC_BYPASS, 1)
        with repeating(lambda: chip.send(frame(flow().packet(bytes(1000)))), 1000 / SPEED):
            eventually(check)
    rig.expect_warning("no queue or ECN mark is sensed")


def check_idle(zebra):
    assert all(each.load.utilization_percent < 10 for each in zebra.status().ports)


def test_what_the_chip_would_ignore_is_reported_and_not_installed(rig):
    wanted = placing_state()
    wanted[5] = paths(group(1, 3), weights=WEIGHTS)
    start(rig, SPECTRUM2, state=wanted)
    rig.expect_problem("packets ignore their classes and pins, and tenants are not kept apart")
    rig.expect_problem("the chip lacks the group of path set 1")
    rig.expect_warning("cannot place large flows")
    rig.expect_warning("cannot measure latency")
    rig.expect_split(many_flows(dscp=1), WEIGHTS)
    assert "fwmark" not in rig.inside.run("ip rule")
    assert rig.inside.run("nft list ruleset") == ""
