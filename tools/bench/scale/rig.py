# SPDX-License-Identifier: GPL-2.0-or-later
"""One leaf and its scripted spines in namespaces, and timing what the leaf does."""
import socket
import struct
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from bench.common.report import CannotMeasure
from bench.scale.leaves import Leaf
from bench.scale.spines import (WHOLE_UNITS, Scale, Spines, leaf_address, spine_address,
                                spine_port)
from lab.network import set_switch_sysctls
from lab.node import Node
from lab.runner import add_node
from lab.sockets import SO_RCVBUFFORCE
from lab.wait import eventually

L = TypeVar("L", bound=Leaf)

LONGEST_S = 1200
QUIET_S = 0.4
# The channel never rests.
QUIET_CPU_S_PER_SPINE = 0.0005

RTMGRP_IPV4_ROUTE_AND_NEXTHOP = 0x40 | 1 << 31
RTM_NEWROUTE, RTM_NEWNEXTHOP = 24, 104


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float


class KernelWatch:
    """When a namespace's kernel last took a route or a nexthop group."""

    def __init__(self, node: Node, cleanup: ExitStack) -> None:
        self.last_s = 0.0
        self.socket = node.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
        cleanup.callback(self.socket.close)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 28)
        self.socket.bind((0, RTMGRP_IPV4_ROUTE_AND_NEXTHOP))
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        while self.socket.fileno() >= 0:
            try:
                (kind,) = struct.unpack_from("=H", self.socket.recv(16), 4)
            except OSError:
                # An overrun, which only writes can cause.
                kind = RTM_NEWROUTE
            if kind in (RTM_NEWROUTE, RTM_NEWNEXTHOP):
                self.last_s = time.monotonic()


class Rig(Generic[L]):
    def __init__(self, leaf: L, spines: Spines, kernel: KernelWatch) -> None:
        self.leaf = leaf
        self.spines = spines
        self.kernel = kernel
        self.units = [WHOLE_UNITS] * spines.scale.spines

    def _wait_until_quiet(self) -> float:
        """Returns the leaf's CPU time by then."""
        before, now = -1.0, self.leaf.cpu_s()
        deadline_s = time.monotonic() + LONGEST_S
        while now - before > QUIET_CPU_S_PER_SPINE * self.spines.scale.spines:
            if time.monotonic() > deadline_s:
                raise CannotMeasure(f"the leaf's daemons are still busy after {LONGEST_S} s")
            time.sleep(QUIET_S)
            before, now = now, self.leaf.cpu_s()
        return now

    def timed(self, send: Callable[[], None]) -> Cost:
        """From the send to the last write. Every prefix must have the right weights by then."""
        start_cpu_s = self._wait_until_quiet()
        start_s = time.monotonic()
        send()

        def finished() -> Cost:
            cpu_s = self._wait_until_quiet() - start_cpu_s
            self.leaf.check_weights(self.units)
            return Cost(max(self.kernel.last_s, self.leaf.last_write_s()) - start_s, cpu_s)

        return eventually(finished, LONGEST_S)

    def converge(self) -> Cost:
        tables = [self.spines.table(spine, units) for spine, units in enumerate(self.units)]
        return self.timed(lambda: self.spines.send_together(tables))

    def reweight(self) -> Cost:
        """The first spine loses a quarter of its bandwidth, or gets it back."""
        self.units[0] = WHOLE_UNITS - (self.units[0] == WHOLE_UNITS)
        return self.timed(self.spines.change(0, self.units[0]))


@contextmanager
def rigged(kind: type[L], scale: Scale, *, weft_spines: bool = False) -> Iterator[Rig[L]]:
    with ExitStack() as cleanup:
        logs = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="weft-bench-")))
        near, far = (add_node(name, logs, cleanup) for name in ("leaf", "spines"))
        set_switch_sysctls(near)
        far.set_sysctls({"ipv6/conf/default/accept_dad": 0})
        for n in range(scale.spines):
            near.ip(
                f"link add name s{n} up type veth peer name {spine_port(n)} netns {far.pid}",
                f"address add {leaf_address(n)}/24 dev s{n}",
            )
            far.ip(f"address add {spine_address(n)}/24 dev {spine_port(n)}",
                   f"link set dev {spine_port(n)} up")

        leaf = kind(near, scale, cleanup)
        leaf.start()
        spines = Spines(far, scale, weft=weft_spines)
        cleanup.callback(spines.close)
        yield Rig(leaf, spines, KernelWatch(near, cleanup))
