# SPDX-License-Identifier: GPL-2.0-or-later
"""A weft-shim with no FRR, in the switch that its own tests use."""
import importlib
import socket
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[3] / "topotests/shim"))
client: Any = importlib.import_module("shim_client")
rig: Any = importlib.import_module("shim_switch")


@contextmanager
def lone_switch() -> Iterator[Any]:
    switch = rig.Switch(f"bench-{uuid.uuid4().hex[:8]}")
    try:
        switch.build()
        yield switch
    finally:
        switch.destroy()


def discard_at_far_ends(switch: Any) -> None:
    """Gives the gateways wrong MAC addresses and closes the taps, so that arrivals cost nothing."""
    for n in rig.UPLINKS:
        switch.inside.run(f"ip neighbor replace 10.0.{n}.2 lladdr 02:00:00:00:03:0{n} dev p{n}")
    for tap in switch.taps.values():
        tap.close()


@contextmanager
def sender_on(switch: Any, name: str) -> Iterator[socket.socket]:
    with switch.outside.entered():
        sender = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    with sender:
        sender.bind((name, 0))
        yield sender


def uplink_packets(switch: Any) -> list[int]:
    rows = (line.split() for line in switch.outside.run("cat /proc/net/dev").splitlines())
    received = {row[0]: row[2] for row in rows}
    return [int(received[f"w{n}:"]) for n in rig.UPLINKS]
