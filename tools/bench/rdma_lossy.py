# SPDX-License-Identifier: GPL-2.0-or-later
"""One of four uplinks starts to lose 1% under `ib_write_bw` in dynamic mode. Goodput is from 10 to
14 s later.

The servers, links and goodput are those of `rdma`, with a retransmission timeout of 1.07 s. The
loss starts on an uplink that a queue pair uses, and no counter of either switch sees it. Goodput is
taken from 10 to 14 s after that, as a part of what three clean uplinks carry when they are full:
three quarters of four's, with a queue pair put on each by hand. A share above 1 means that the
lossy link was still in use in some draw.
"""
import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean

from bench import rdma
from bench.common.options import add_backends
from bench.common.ports import sent_packets
from bench.common.report import CannotMeasure, Report, at_least
from lab.guest import why_unavailable
from lab.rdma import roce_servers, start_write
from lab.rdma_capture import acknowledged, captured
from lab.runner import running
from lab.shaped import ECMP, SPINES, check_even, describe, set_mode, shape
from lab.splice import Splice
from lab.wait import eventually, wait_until

LOSS = 0.01
# 4.096 microseconds times 2 to this power.
TIMEOUT = "--qp-timeout=18"
CLEAN_S, PATIENCE_S, MEASURED_S = 4, 10, 4
DRAWS = 4
RECOVERY_S = 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)


@contextmanager
def spliced_rig(backend: str) -> Iterator[tuple[rdma.Rig, dict[str, Splice]]]:
    fabric = describe([1, 1], backend)
    spines = [f"spine{n}" for n in range(1, SPINES + 1)]
    for spine in spines:
        fabric.add_outsider(f"cable-{spine}")
    with running(fabric) as network:
        splices = {f"to-{spine}": Splice(network, spine, "to-leaf1", f"cable-{spine}")
                   for spine in spines}
        shape(network, rdma.LINKS)
        set_mode(network, "dynamic")
        with roce_servers(network, rdma.SENDER, rdma.RECEIVER) as servers:
            yield rdma.Rig(network, *servers), splices


def run_draw(rig: rdma.Rig, unused: dict[str, Splice]) -> list[float]:
    """Returns each queue pair's Mbit/s. An uplink is made lossy once, or its hold would grow."""
    leaf = rig.network["leaf1"]
    eventually(lambda: check_even(rig.network), RECOVERY_S)
    with captured(rig.receiver.host, "eth0") as capture:
        write = start_write(rig.sender, rig.receiver, TIMEOUT,
                            f"--duration={CLEAN_S + PATIENCE_S + MEASURED_S + 2}")
        wait_until("the first packet", lambda: bool(capture.packets()))
        time.sleep(CLEAN_S - 1)
        before = sent_packets(leaf)
        time.sleep(1)
        after = sent_packets(leaf)
        with unused.pop(max(unused, key=lambda port: after[port] - before[port])).losing(
                "leaf1", LOSS):
            start_s = capture.packets()[-1].time_s + PATIENCE_S
            write.wait()
        packets = capture.packets()
    if packets[-1].time_s < start_s + MEASURED_S - 1:
        raise CannotMeasure("ib_write_bw ended early: is the machine busy?")
    return [8 * rdma.PAYLOAD_BYTES / MEASURED_S / 1e6
            * acknowledged([each for each in packets if each.qp == qp], start_s,
                           start_s + MEASURED_S)
            for qp in {packet.qp for packet in packets if packet.is_ack}]


def measure(report: Report, arguments: argparse.Namespace) -> None:
    if reason := why_unavailable():
        raise CannotMeasure(reason)
    with spliced_rig(ECMP) as (rig, splices):
        eventually(lambda: check_even(rig.network))
        link_mbits = rdma.capacity_mbits(rig) / SPINES
        ecmp = [run_draw(rig, dict(splices)) for _ in range(DRAWS)]

    for backend in arguments.backends:
        with spliced_rig(backend) as (rig, splices):
            ours = [run_draw(rig, splices) for _ in range(DRAWS)]
        shares = [[sum(draw) / link_mbits / (SPINES - 1) for draw in draws]
                  for draws in (ours, ecmp)]
        slowest = [min(min(draw) for draw in draws) / link_mbits for draws in (ours, ecmp)]
        report.section(f"ib_write_bw on {backend}, {DRAWS} draws", ECMP, backend=backend)
        report.figure("share of three clean links, mean", fmean(shares[0]), fmean(shares[1]))
        report.figure("share of three clean links, worst", min(shares[0]), min(shares[1]),
                      at_least(0.9))
        # Three queue pairs alone could fill them. Two that share a link have half of it each.
        report.figure("the slowest queue pair's share of a link", slowest[0], slowest[1],
                      at_least(0.4))
