# SPDX-License-Identifier: GPL-2.0-or-later
"""RDMA between two hosts of a running lab, whose cables are lent to guests meanwhile."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from ipaddress import ip_interface
from pathlib import Path

from lab.explore import cables
from lab.explore.state import Lab
from lab.explore.traffic import addresses, pairs_of
from lab.rdma import LOSSLESS_QUEUE_BYTES, MESSAGE_BYTES, QUEUE_PAIRS, roce_servers, start_write
from lab.topology.model import Refused

GUEST_PROGRAMS = ("qemu-system-x86_64", "ib_write_bw", "modprobe", "busybox")


def find_gateway(lab: Lab, name: str, other: str) -> str:
    """Tells the fabric how a host reaches the other, for the guest that will take its cable."""
    own, far = (addresses(lab, each, 4)[0] for each in (name, other))
    route = json.loads(lab[name].run("ip", "-json", "route", "get", str(far.ip)))[0]
    if (name not in lab.fabric.hosts or route["dev"] not in cables.rates(lab, name)
            or "gateway" not in route or own.network.prefixlen > 28):
        raise Refused(f"{name} must be a host in a /28 or larger, with a gateway to {other}")
    nic = lab.fabric.port(name, route["dev"])
    near = lab.fabric.far_end(nic)
    gateway = replace(near, addresses=(ip_interface((route["gateway"], own.network.prefixlen)),))
    lab.fabric.cables = [(gateway, nic) if nic in cable else cable for cable in lab.fabric.cables]
    lab.fabric.hosts[name].gateway = gateway
    shutil.rmtree(lab[name].logs / "guest", ignore_errors=True)
    return str(route["gateway"])


def set_queues(lab: Lab, *queue_bytes: int) -> None:
    for name in lab.fabric.switches:
        rates = cables.real_rates(lab[name])
        cables.tc(lab[name], (cables.shaper(lab, name, port, rates[port], *queue_bytes)
                              for port in rates.keys() & cables.rates(lab, name).keys()))


def rdma(lab: Lab, names: Sequence[str], seconds: int) -> None:
    (source, target), = pairs_of(lab, names)
    kernels = Path(os.environ.get("WEFT_GUEST", "/"))
    path = f"{os.environ['PATH']}:{kernels}/usr/bin"
    if not any(kernels.glob("boot/vmlinuz-*")) or not all(
            shutil.which(program, path=path) for program in GUEST_PROGRAMS):
        raise Refused("RDMA runs in x86 guests, which need linux-image-amd64, busybox-static, "
                      "qemu-system-x86, kmod, perftest and ibverbs-providers")
    gateways = {source: find_gateway(lab, source, target),
                target: find_gateway(lab, target, source)}
    with ExitStack() as cleanup:
        # Deep queues stand in for PFC.
        cleanup.callback(set_queues, lab)
        set_queues(lab, LOSSLESS_QUEUE_BYTES)
        sender, receiver = cleanup.enter_context(roce_servers(lab, source, target))
        # A leaf with tenants has a route only to a host that has spoken.
        for server in (sender, receiver):
            server.guest.run("ip", "neighbor", "replace", gateways[server.host.name],
                             "dev", "eth0", "use")
        write = start_write(sender, receiver, f"--duration={seconds}", "--report_gbits",
                            "--output=message_rate")
        print(f"Writing on {QUEUE_PAIRS} queue pairs.", flush=True)
        output = write.client.wait(seconds + 240)
        write.server.wait()
        millions_per_s = float(re.findall(r"[0-9.]+", output)[-1])
        print(f"{source} to {target}: {millions_per_s * MESSAGE_BYTES * 8:.1f} Mbit/s, "
              f"{receiver.out_of_sequence()} packets out of sequence")
