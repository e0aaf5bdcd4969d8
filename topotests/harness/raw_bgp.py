# SPDX-License-Identifier: GPL-2.0-or-later
"""A BGP neighbour written out octet by octet, for what no real router can be made to send."""

import socket
import struct
from contextlib import contextmanager
from ipaddress import ip_network

from lab.fabric import Fabric
from lab.wait import TIMEOUT_S, eventually

OPEN, UPDATE, NOTIFICATION, KEEPALIVE = 1, 2, 3, 4
ASN = 65200
OPEN_TIMEOUT_S = 5
HEADER = struct.Struct("!16sHB")
IPV4_UNICAST = bytes.fromhex("010400010001")
FOUR_OCTET_AS = struct.pack("!BBI", 65, 4, ASN)
# Graceful restart's capability, for 120 s and IPv4 unicast.
GRACEFUL = bytes.fromhex("4006 0078 00010180")


class RawPeer:
    def __init__(self, connection):
        self.connection = connection
        self.address = socket.inet_aton(connection.getsockname()[0])
        self.their_open = self.answer = None

    def send(self, kind, body=b""):
        self.connection.sendall(HEADER.pack(b"\xff" * 16, HEADER.size + len(body), kind) + body)

    def _read(self, size):
        octets = b""
        while len(octets) < size:
            part = self.connection.recv(size - len(octets))
            if not part:
                raise ConnectionResetError
            octets += part
        return octets

    def receive(self):
        _, length, kind = HEADER.unpack(self._read(HEADER.size))
        return kind, self._read(length - HEADER.size)

    def open(self, capabilities):
        """Sets answer to "accepted", or to the code and subcode of the NOTIFICATION."""
        value = IPV4_UNICAST + FOUR_OCTET_AS + capabilities
        fixed = struct.pack("!BHH4sB", 4, ASN, 0, self.address, 2 + len(value))
        self.send(OPEN, fixed + bytes([2, len(value)]) + value)
        kind, body = self.receive()
        if kind == OPEN:
            self.their_open = body
            kind, body = self.receive()
        self.answer = "accepted" if kind == KEEPALIVE else tuple(body[:2])
        if kind == KEEPALIVE:
            self.send(KEEPALIVE)

    def announce(self, prefix, more_attributes):
        network = ip_network(prefix)
        attributes = bytes.fromhex(f"40010100 4002060201{ASN:08x} 400304") + self.address
        attributes += more_attributes
        nlri = bytes([network.prefixlen]) + network[0].packed[: (network.prefixlen + 7) // 8]
        self.send(UPDATE, struct.pack("!HH", 0, len(attributes)) + attributes + nlri)


def add_raw_neighbors(fabric, switch, addresses_by_name):
    for name, address in addresses_by_name.items():
        fabric.add_outsider(name)
        fabric.connect(switch.name, name, numbered=True)
        switch.bgp_lines += [f"neighbor {address} {x}" for x in ("remote-as external", "passive")]
    switch.bgp_lines += [
        "address-family ipv4 unicast",
        *(f"neighbor {address} activate" for address in addresses_by_name.values()),
        "exit-address-family",
    ]


def graceful_leaf(addresses_by_name):
    """A fabric of leaf1, set up for graceful restart, and these neighbours."""
    fabric = Fabric()
    leaf = fabric.add_switch("leaf1", 65001)
    leaf.graceful = True
    add_raw_neighbors(fabric, leaf, addresses_by_name)
    return fabric


@contextmanager
def raw_session(net, name, capabilities=b""):
    """From the node name to the switch at the end of its cable."""
    switch = str(net.fabric.far_end(net.fabric.ports(name)[0]).address(4).ip)

    def connect():
        connection = net[name].socket(socket.AF_INET, socket.SOCK_STREAM)
        # A bgpd that has only just started may take the connection and never answer.
        connection.settimeout(OPEN_TIMEOUT_S)
        try:
            connection.connect((switch, 179))
            peer = RawPeer(connection)
            peer.open(capabilities)
            connection.settimeout(TIMEOUT_S)
            return peer
        except (ConnectionError, TimeoutError) as error:
            connection.close()
            raise AssertionError(f"bgpd is still idle after the last session: {error}") from None

    peer = eventually(connect)
    with peer.connection:
        yield peer
