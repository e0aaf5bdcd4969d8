# SPDX-License-Identifier: GPL-2.0-or-later
"""Just enough of BGP's messages to feed a switch a large table. ExaBGP would take minutes."""
import socket
import struct

BGP_PORT = 179
OPEN, UPDATE, KEEPALIVE = 1, 2, 4
ORIGIN, AS_PATH, NEXT_HOP, COMMUNITIES, EXTENDED_COMMUNITIES = 1, 2, 3, 8, 16
MP_REACH, MP_UNREACH = 14, 15
WELL_KNOWN, OPTIONAL, NON_TRANSITIVE, LONG = 0x40, 0xC0, 0x80, 0x10
AFI, UNICAST = {4: 1, 6: 2}, 1
AS_SEQUENCE = 2
CAPABILITIES, MULTIPROTOCOL, FOUR_OCTET_AS = 2, 1, 65
HEADER_BYTES = 19
# With no hold time, the session needs no keepalives.
HOLD_S = 0


def message(kind: int, body: bytes = b"") -> bytes:
    return b"\xff" * 16 + struct.pack("!HB", HEADER_BYTES + len(body), kind) + body


def item(*heading: int, value: bytes) -> bytes:
    """An attribute, a capability or an option: its flags or code, its length and its value."""
    return bytes([*heading, len(value)]) + value


def opening(asn: int, router_id: str, capabilities: bytes = b"", family: int = 4) -> bytes:
    """The OPEN and the KEEPALIVE of a unicast session from a 2-octet AS."""
    offers = (item(MULTIPROTOCOL, value=struct.pack("!HxB", AFI[family], UNICAST))
              + item(FOUR_OCTET_AS, value=struct.pack("!I", asn)) + capabilities)
    body = struct.pack("!BHH", 4, asn, HOLD_S) + socket.inet_aton(router_id)
    return message(OPEN, body + item(value=item(CAPABILITIES, value=offers))) + message(KEEPALIVE)


def update(asn: int, origin_asn: int, next_hop: str, communities: bytes, nlri: bytes) -> bytes:
    """`communities` is one or more whole attributes. The family is the next hop's."""
    attributes = (
        item(WELL_KNOWN, ORIGIN, value=b"\0")
        + item(WELL_KNOWN, AS_PATH, value=struct.pack("!BBII", AS_SEQUENCE, 2, asn, origin_asn))
        + communities
    )
    if ":" in next_hop:
        reach = struct.pack("!HBB16sx", AFI[6], UNICAST, 16,
                            socket.inet_pton(socket.AF_INET6, next_hop)) + nlri
        attributes += struct.pack("!BBH", NON_TRANSITIVE | LONG, MP_REACH, len(reach)) + reach
        nlri = b""
    else:
        attributes += item(WELL_KNOWN, NEXT_HOP, value=socket.inet_aton(next_hop))
    return message(UPDATE, struct.pack("!HH", 0, len(attributes)) + attributes + nlri)


def end_of_rib(family: int = 4) -> bytes:
    marker = b"" if family == 4 else item(NON_TRANSITIVE, MP_UNREACH,
                                          value=struct.pack("!HB", AFI[6], UNICAST))
    return message(UPDATE, struct.pack("!HH", 0, len(marker)) + marker)
