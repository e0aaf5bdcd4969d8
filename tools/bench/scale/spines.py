# SPDX-License-Identifier: GPL-2.0-or-later
"""Scripted spines: just enough BGP to hand a leaf many routes, at no cost to speak of."""
import socket
import struct
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from bench.common import bgp
from lab.node import Node
from lab.wait import NotYet, eventually

SPINE_AS = 65100
FIRST_ORIGIN_AS = 64512
# A bandwidth is a small number of these. Stock FRR misreads anything above 34G.
UNIT_BYTES_PER_S = 100_000_000
# BIRD cannot read Link Bandwidth, so the number also goes in a community of this AS.
WEIGHT_COMMUNITY_AS = 65000
PREFIXES_PER_UPDATE = 990

# These flags and the capability are in docs/protocol.md.
ANCHOR_ONLY, FOLLOWS = 0b1010, 0b0100
WEFT_CAPABILITY = 239


@dataclass(frozen=True)
class Scale:
    spines: int
    origins: int
    prefixes: int


def leaf_address(spine: int) -> str:
    return f"172.16.{spine}.1"


def spine_address(spine: int) -> str:
    return f"172.16.{spine}.2"


def peer_info(flags: int) -> bytes:
    """The extended community that a Weft router in capacity mode sends."""
    return bytes([0xC4, 0x02, 1, flags, 0, 0, 0, 0])


def router_id(origin: int) -> bytes:
    return struct.pack("!BBH", 10, 255, origin + 1)


class Spines:
    """As Weft routers they put bandwidths on anchors. As plain ones they put them on each route."""

    def __init__(self, node: Node, scale: Scale, *, weft: bool) -> None:
        self.scale = scale
        self.weft = weft
        self.sessions = [self._open(node, spine) for spine in range(scale.spines)]
        self.nlri = [list(self._prefixes(origin)) for origin in range(scale.origins)]

    def _open(self, node: Node, spine: int) -> socket.socket:
        weft = bgp.item(WEFT_CAPABILITY, value=b"Weft\1" + peer_info(0)) if self.weft else b""
        opening = bgp.opening(SPINE_AS, spine_address(spine), weft)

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
        """The NLRI of each of the origin's UPDATEs: its part of the /24s from 11.0.0.0 up."""
        own = range(origin, self.scale.prefixes, self.scale.origins)
        for start in range(0, len(own), PREFIXES_PER_UPDATE):
            chunk = own[start:][:PREFIXES_PER_UPDATE]
            yield b"".join(struct.pack("!I", 24 << 24 | (11 << 16) + n) for n in chunk)

    def _update(self, spine: int, origin: int, extended: bytes, units: int, nlri: bytes) -> bytes:
        weight = struct.pack("!HH", WEIGHT_COMMUNITY_AS, units)
        communities = (bgp.item(bgp.OPTIONAL, bgp.COMMUNITIES, value=weight)
                       + bgp.item(bgp.OPTIONAL, bgp.EXTENDED_COMMUNITIES, value=extended))
        return bgp.update(SPINE_AS, FIRST_ORIGIN_AS + origin, spine_address(spine), communities,
                          nlri)

    def change(self, spine: int, units: int) -> bytes:
        """What a spine sends when its bandwidth to every origin becomes this."""
        bandwidth = struct.pack("!BBHf", 0, 4, SPINE_AS, units * UNIT_BYTES_PER_S)
        updates = []
        for origin, chunks in enumerate(self.nlri):
            if self.weft:
                extended = bandwidth + self._tag(origin) + peer_info(ANCHOR_ONLY)
                anchor = bytes([32]) + router_id(origin)
                updates.append(self._update(spine, origin, extended, 0, anchor))
            else:
                updates += [self._update(spine, origin, bandwidth, units, n) for n in chunks]
        return b"".join(updates)

    @staticmethod
    def _tag(origin: int) -> bytes:
        """The Route Origin community, which names the leaf that a route comes from."""
        return b"\1\3" + router_id(origin) + b"\0\0"

    def table(self, spine: int, units: int) -> bytes:
        """Everything that a spine sends when its session comes up."""
        updates = [self.change(spine, units)]
        for origin, chunks in enumerate(self.nlri if self.weft else []):
            extended = self._tag(origin) + peer_info(FOLLOWS)
            updates += [self._update(spine, origin, extended, 0, nlri) for nlri in chunks]
        return b"".join(updates) + bgp.end_of_rib()

    def send_together(self, streams: list[bytes]) -> None:
        with ThreadPoolExecutor(len(streams)) as pool:
            list(pool.map(socket.socket.sendall, self.sessions, streams))

    def close(self) -> None:
        for session in self.sessions:
            session.close()
