# SPDX-License-Identifier: GPL-2.0-or-later
"""Starting, stopping and killing weft-shim."""

import signal
import stat
import subprocess

import pytest

from shim_switch import KERNEL_UPLINK, base_state, wait_for

BY_P1 = base_state((1, 0, 0, 0))
SHOW_TC = """tc qdisc show
    for n in 0 1 2 3 4; do tc filter show dev p$n ingress; tc filter show dev p$n egress; done"""
PASS_ON = "bpf bytecode '1,6 0 0 0'"


@pytest.mark.parametrize("options, words", [
    (["--backend", "asic"], "known: emu"),
    (["--buckets", "0"], "from 1 to 4096"),
    (["--max-routes", "-1"], "--max-routes"),
    (["--hash-seed", "4294967296"], "--hash-seed"),
    (["--hold-time", "nan"], "--hold-time"),
    (["-N", "a/b"], "slashes"),
    (["--port", "a-name-that-is-too-long"], "--port"),
    (["extra"], "unexpected"),
])
def test_a_wrong_option_is_refused(switch, options, words):
    process = switch.process = switch.launch(*options, stderr=subprocess.PIPE, text=True)
    assert words in process.communicate(timeout=10)[1]
    assert process.returncode == 2


def test_the_socket_is_frrs_and_a_second_shim_is_refused(switch):
    switch.start(state=BY_P1)
    assert stat.S_IMODE(switch.socket_path.stat().st_mode) == 0o600
    assert switch.socket_path.owner() == switch.socket_path.parent.owner() == "frr"

    second = switch.launch(stderr=subprocess.PIPE, text=True)
    assert "another weft-shim" in second.communicate(timeout=10)[1]
    assert second.returncode == 1
    assert switch.send(1) == {0: 1}
    assert switch.connect().status().routes.used == 2


def test_stopping_leaves_only_what_others_made(switch):
    switch.inside.run(f"""
        tc qdisc add dev p0 clsact; tc filter add dev p0 ingress {PASS_ON}
        tc qdisc add dev p1 clsact""")
    before = switch.inside.run(SHOW_TC)
    switch.start(state=BY_P1)
    assert switch.send(1) == {0: 1}
    switch.inside.run(f"tc filter add dev p2 egress {PASS_ON}")

    assert switch.stop() == 0
    assert "bytecode" in switch.inside.run("tc filter show dev p2 egress")
    switch.inside.run("tc qdisc del dev p2 clsact")
    assert switch.inside.run(SHOW_TC) == before
    assert not list(switch.socket_path.parent.iterdir())
    assert switch.send(1) == {0: KERNEL_UPLINK}


def test_the_kernel_takes_over_from_a_killed_shim_until_the_next(switch):
    before = switch.inside.run(SHOW_TC)
    switch.start("--hold-time", "0.5", state=BY_P1)
    switch.process.kill()
    switch.process.wait()
    wait_for(lambda: switch.send(1) == {0: KERNEL_UPLINK}, "the lease to run out")

    switch.start(state=base_state((0, 1, 0, 0)))
    assert switch.send(1) == {0: 2}
    assert switch.inside.run("tc filter show dev p0 ingress").count("handle") == 1
    switch.stop()
    assert switch.inside.run(SHOW_TC) == before


def test_a_stalled_shim_catches_up_with_lost_events(switch):
    zebra = switch.start("--hold-time", "0.5", state=base_state((1, 1, 0, 0)))
    switch.process.send_signal(signal.SIGSTOP)
    try:
        # Enough events to overrun its netlink socket, and then one that matters.
        switch.inside.run("seq 12000 | sed 's/^/link set p3 alias /' | ip -batch -")
        switch.outside.run("ip link set w1 down")
        wait_for(lambda: "NO-CARRIER" in switch.inside.run("ip link show p1"), "the carrier")
        assert int(switch.inside.run("awk '{n += $9} END {print n}' /proc/net/netlink")) > 0
    finally:
        switch.process.send_signal(signal.SIGCONT)
    assert zebra.buckets(1) == [0, 256, 0, 0]
    wait_for(lambda: set(switch.send(50).values()) == {2}, "the lease to be renewed")
