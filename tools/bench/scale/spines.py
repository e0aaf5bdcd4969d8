# SPDX-License-Identifier: GPL-2.0-or-later
"""Scripted spines: just enough BGP to hand a leaf many routes, at no cost to speak of."""
import math
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_network

from bench.common import bgp
from lab import channel
from lab.node import Node
from lab.wait import NotYet, eventually

SPINE_AS = 65100
FIRST_ORIGIN_AS = 4_200_001_000
# A bandwidth is a small number of these. Stock FRR misreads anything above 34G.
UNIT_BYTES_PER_S = 100_000_000
# BIRD cannot read Link Bandwidth, so the number also goes in a community of this AS.
WEIGHT_COMMUNITY_AS = 65000
# Of a Weft spine's adverts, before it announces every prefix again.
HEAD_START_S = 0.02
WHOLE_UNITS = 4
NLRI_BYTES_PER_UPDATE = 3960
# The prefixes follow one another from these.
FIRST_PREFIXES = {4: ip_network("11.0.0.0/24"), 6: ip_network("3fff::/48")}

HEARTBEAT_S = 0.1
# Of a spine with 64 ports or more, on a link that has no traffic.
IDLE_HEARTBEAT_S = 0.5
# This flag, the modes and the capability are in docs/protocol.md.
FOLLOWS = 0b0100
MODES = {"capacity": 1, "dynamic": 2, "static": 3}
WEFT_CAPABILITY = 239


@dataclass(frozen=True)
class Scale:
    spines: int
    origins: int
    prefixes: int
    family: int = 4

    def address_in(self, prefix: int) -> str:
        first = FIRST_PREFIXES[self.family]
        return str(first.network_address + prefix * first.num_addresses + 1)


# The addresses and names are those of Fabric.connect().
def leaf_address(spine: int) -> str:
    return f"172.16.{spine + 1}.1"


def spine_address(spine: int, family: int = 4) -> str:
    return f"172.16.{spine + 1}.2" if family == 4 else f"2001:db8:ffff:{spine + 1}::2"


def spine_port(spine: int) -> str:
    return f"to-leaf1-{spine + 1}"


def router_id(origin: int) -> bytes:
    return struct.pack("!BBH", 10, 255, origin + 1)


class Spines:
    """They put a bandwidth on each route. As Weft routers they speak the channel too."""

    def __init__(self, node: Node, scale: Scale, *, weft: bool, mode: str = "capacity",
                 colors: Sequence[int] = ()) -> None:
        self.scale = scale
        self.weft = weft
        self.mode = mode
        self.colors = colors or [0] * scale.spines
        self.heartbeat_s = HEARTBEAT_S
        self.silenced: set[int] = set()
        self.sessions = [self._open(node, spine) for spine in range(scale.spines)]
        self.nlri = [list(self._prefixes(origin)) for origin in range(scale.origins)]
        self.speakers = [channel.Speaker(node, spine_port(spine), spine_address(spine))
                         for spine in range(scale.spines * weft)]
        # It is never read. Without it the leaf's shim would spend its time on our ICMP errors.
        self.sink = node.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        self.sink.bind(("::", channel.PORT))
        self.adverts = [self._adverts(WHOLE_UNITS)] * scale.spines
        self.lock = threading.Lock()
        self.closed = threading.Event()
        self.heartbeat = threading.Thread(target=self._beat)
        self.heartbeat.start()

    def _peer_info(self, spine: int, flags: int) -> bytes:
        return struct.pack("!4BI", 0xC4, 0x02, MODES[self.mode], flags, self.colors[spine])

    def _adverts(self, units: int) -> list[bytes]:
        """One run of them for each datagram."""
        bandwidth = units * UNIT_BYTES_PER_S
        free = bandwidth if self.mode == "dynamic" else math.nan
        each = [channel.advert(socket.inet_ntoa(router_id(origin)), bandwidth,
                               path_bytes_per_s=free)
                for origin in range(self.scale.origins)]
        step = channel.ADVERTS_PER_DATAGRAM
        return [b"".join(each[first:first + step]) for first in range(0, len(each), step)]

    def _beat(self) -> None:
        """The counts are zero, which costs the leaf what true ones would and shows it no loss."""
        beats = 0
        while not self.closed.wait(self.heartbeat_s):
            beats += 1
            for spine, speaker in enumerate(self.speakers):
                with self.lock:
                    runs = self.adverts[spine]
                    lifetime_s = channel.LIFETIME_S + int(3 * len(runs) * IDLE_HEARTBEAT_S)
                    if spine not in self.silenced:
                        speaker.send(speaker.datagram([runs[beats % len(runs)]], channel.COUNTS,
                                                      lifetime_s))

    def _open(self, node: Node, spine: int) -> socket.socket:
        weft = bgp.item(WEFT_CAPABILITY, value=b"WEFT\1" + self._peer_info(spine, 0))
        opening = bgp.opening(SPINE_AS, spine_address(spine), weft * self.weft, self.scale.family)

        def attempt() -> socket.socket:
            session = node.socket(socket.AF_INET, socket.SOCK_STREAM)
            try:
                session.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                session.connect((leaf_address(spine), bgp.BGP_PORT))
                session.sendall(opening)
                header = session.recv(bgp.HEADER_BYTES, socket.MSG_WAITALL)
                if header[bgp.HEADER_BYTES - 1:] != bytes([bgp.OPEN]):
                    raise ConnectionRefusedError("it sent no OPEN")
            except OSError as error:
                session.close()
                raise NotYet(f"the leaf refuses spine {spine}: {error}") from None
            return session

        session = eventually(attempt)
        threading.Thread(target=self._drain, args=(session,), daemon=True).start()
        return session

    @staticmethod
    def _drain(session: socket.socket) -> None:
        with suppress(OSError):
            while session.recv(65536):
                pass

    def _prefixes(self, origin: int) -> Iterator[bytes]:
        """The NLRI of each of the origin's UPDATEs: the origins take the prefixes in turn."""
        first = FIRST_PREFIXES[self.scale.family]
        size = first.prefixlen // 8
        base = int.from_bytes(first.network_address.packed[:size], "big")
        own = range(base + origin, base + self.scale.prefixes, self.scale.origins)
        step = NLRI_BYTES_PER_UPDATE // (1 + size)
        for start in range(0, len(own), step):
            yield b"".join(bytes([first.prefixlen]) + n.to_bytes(size, "big")
                           for n in own[start:][:step])

    def _update(self, spine: int, origin: int, extended: bytes, units: int, nlri: bytes) -> bytes:
        weight = struct.pack("!HH", WEIGHT_COMMUNITY_AS, units)
        communities = (bgp.item(bgp.OPTIONAL, bgp.COMMUNITIES, value=weight)
                       + bgp.item(bgp.OPTIONAL, bgp.EXTENDED_COMMUNITIES, value=extended))
        return bgp.update(SPINE_AS, FIRST_ORIGIN_AS + origin,
                          spine_address(spine, self.scale.family), communities, nlri)

    def updates(self, spine: int, units: int, limit: int | None = None) -> bytes:
        """Of every prefix, or of that many for each origin."""
        extended = struct.pack("!BBHf", 0, 4, SPINE_AS, units * UNIT_BYTES_PER_S)
        info = self._peer_info(spine, FOLLOWS)
        size = 1 + FIRST_PREFIXES[self.scale.family].prefixlen // 8
        return b"".join(
            self._update(spine, origin, extended + (self._tag(origin) + info) * self.weft, units,
                         nlri)
            for origin, chunks in enumerate(self.nlri)
            for nlri in ([chunks[0][:size * limit]] if limit else chunks)
        )

    def change(self, spine: int, units: int, limit: int | None = None) -> Callable[[], None]:
        """Prepares what a spine sends when its bandwidth to every origin becomes this."""
        updates, adverts = self.updates(spine, units, limit), self._adverts(units)

        def send() -> None:
            with self.lock:
                self.adverts[spine] = adverts
                for run in adverts * self.weft:
                    self.speakers[spine].send(self.speakers[spine].datagram([run]))
            if self.weft and not limit:
                time.sleep(HEAD_START_S)
            self.sessions[spine].sendall(updates)

        return send

    @staticmethod
    def _tag(origin: int) -> bytes:
        """The Route Origin community, which names the leaf that a route comes from."""
        return b"\1\3" + router_id(origin) + b"\0\0"

    def table(self, spine: int, units: int) -> bytes:
        """Everything that a spine sends when its session comes up."""
        return self.updates(spine, units) + bgp.end_of_rib(self.scale.family)

    def silence(self, spine: int) -> None:
        """It says no more on the channel."""
        with self.lock:
            self.silenced.add(spine)

    def send_together(self, streams: list[bytes]) -> None:
        with ThreadPoolExecutor(len(streams)) as pool:
            list(pool.map(socket.socket.sendall, self.sessions, streams))

    def close(self) -> None:
        self.closed.set()
        self.heartbeat.join()
        self.sink.close()
        for speaker in self.speakers:
            speaker.close()
        for session in self.sessions:
            session.close()
