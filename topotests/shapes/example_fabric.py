# SPDX-License-Identifier: GPL-2.0-or-later
"""Fabrics whose switches run the files in docs/examples. The first of a kind has the emulator, and
the second the kernel back end."""

import re
from ipaddress import ip_interface
from pathlib import Path

import pytest

from lab.fabric import Host, Port

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
BACKENDS = {1: "emu", 2: "kernel"}
SPINE_ASN = 65000
GBITS = 400

each_way = pytest.mark.parametrize("near, far", [(1, 2), (2, 1)], ids=BACKENDS.values())


def example(name, n):
    """An example is written for the first of its kind. This renumbers it for the Nth."""
    text = (EXAMPLES / f"{name}.conf").read_text()
    text = re.sub(r"(router bgp 65[1-9]0|router-id 10\.0\.\d\.)1", rf"\g<1>{n}", text)
    return re.sub(r"(10\.[1-9]\.|2001:db8:\d:)1(?=\d)", rf"\g<1>{n}", text)


def add_switch(fabric, kind, n, name=None):
    """With no example's name, it is a spine that has the lab's usual configuration."""
    switch = fabric.add_switch(f"{kind}{n}", SPINE_ASN)
    switch.router_id = f"10.0.1.{n}"
    switch.backend = BACKENDS.get(n, "kernel")
    switch.config = example(name, n) if name else None
    return switch


def plug(fabric, a, a_port, b, b_port):
    fabric.cables.append((Port(a, a_port, GBITS), Port(b, b_port, GBITS)))


def add_host(fabric, name, leaf, port, block, subnet, index=2):
    """It is 10.BLOCK.SUBNET.INDEX, and alike in IPv6. Its gateway ends in 1."""

    def addresses(last):
        texts = (f"10.{block}.{subnet}.{last}/24", f"2001:db8:{block}:{subnet}::{last}/64")
        return tuple(map(ip_interface, texts))

    gateway = Port(leaf, port, GBITS, addresses(1))
    fabric.cables.append((gateway, Port(name, "eth0", GBITS, addresses(index))))
    fabric.hosts[name] = Host(name, gateway, reachable=False)


def make_devices(net):
    """Runs the commands that each switch's example has in its opening comment.

    It must run before zebra does. If a configured device appears just as zebra asks for its speed,
    zebra takes it to have index 0, and never gives it its addresses.
    """
    for name, switch in net.fabric.switches.items():
        for program in ("ip", "bridge"):
            if commands := re.findall(rf"^!   {program} (.*\n)", switch.config or "", re.MULTILINE):
                net[name].run(program, "-batch", "-", stdin="".join(commands))
