# SPDX-License-Identifier: GPL-2.0-or-later
"""Turns zebra's FPM stream into APPL_DB records, as SONiC's fpmsyncd does."""

import ipaddress
import select
import socket
import struct

from topotests.harness.sonic.databases import produce

FPM_PORT = 2620
RTM_NEWROUTE, RTM_DELROUTE, RTM_NEWNEXTHOP, RTM_DELNEXTHOP = 24, 25, 104, 105
RTA_DST, RTA_OIF, RTA_MULTIPATH, RTA_NH_ID = 1, 4, 9, 30
NHA_ID, NHA_GROUP, NHA_OIF = 1, 2, 5
MAIN_TABLE = 254


def records(data, length_format):
    """Splits what begins with its own length, padded to 4 octets."""
    while len(data) >= 4:
        (length,) = struct.unpack_from(length_format, data)
        yield data[:length]
        data = data[(length + 3) & ~3:]


def attributes(data):
    return {struct.unpack_from("=2xH", each)[0] & 0x3FFF: each[4:] for each in records(data, "=H")}


def number(octets):
    return struct.unpack("=I", octets)[0]


class Fpmsyncd:
    def __init__(self, databases, entered):
        self.databases = databases
        self.ports, self.groups, self.installed = {}, {}, set()
        with entered():
            self.names = dict(socket.if_nameindex())
            self.listener = socket.create_server(("127.0.0.1", FPM_PORT))

    def serve(self, stopping):
        while not stopping.is_set():
            if select.select([self.listener], [], [], 0.05)[0]:
                with self.listener.accept()[0] as zebra:
                    self.ports, self.groups, self.installed = {}, {}, set()
                    self.read(zebra, stopping)

    def read(self, zebra, stopping):
        pending = b""
        while not stopping.is_set():
            if not select.select([zebra], [], [], 0.05)[0]:
                continue
            if not (more := zebra.recv(1 << 16)):
                return
            pending += more
            with self.databases.appl.pipeline() as pipeline:
                while len(pending) >= max(size := int.from_bytes(pending[2:4], "big"), 4):
                    for message in records(pending[4:size], "=I"):
                        self.take(pipeline, struct.unpack_from("=4xH", message)[0], message[16:])
                    pending = pending[size:]
                pipeline.execute()

    def take(self, pipeline, kind, body):
        if kind in (RTM_NEWNEXTHOP, RTM_DELNEXTHOP):
            self.take_nexthop(pipeline, kind, attributes(body[8:]))
        elif kind in (RTM_NEWROUTE, RTM_DELROUTE) and body[4] == MAIN_TABLE:
            found = attributes(body[12:])
            prefix = f"{ipaddress.ip_address(found[RTA_DST])}/{body[1]}"
            key = prefix.rpartition("/")[0] if body[1] == 8 * len(found[RTA_DST]) else prefix
            fields = self.route_fields(pipeline, found) if kind == RTM_NEWROUTE else None
            # The old record goes first, or the consumer's copy would keep its fields.
            produce(pipeline, "ROUTE_TABLE", key, None)
            if fields:
                produce(pipeline, "ROUTE_TABLE", key, fields)

    def fields(self, members):
        return {
            "ifname": ",".join(self.names.get(ifindex, "unknown") for ifindex, _ in members),
            "weight": ",".join(str(weight) for _, weight in members),
        }

    def write_group(self, pipeline, group):
        members = [(self.ports.get(member), weight) for member, weight in self.groups[group]]
        produce(pipeline, "NEXTHOP_GROUP_TABLE", group, self.fields(members))

    def take_nexthop(self, pipeline, kind, found):
        identity = number(found[NHA_ID])
        if kind == RTM_DELNEXTHOP and identity in self.installed:
            self.installed.remove(identity)
            produce(pipeline, "NEXTHOP_GROUP_TABLE", identity, None)
        elif NHA_GROUP in found:
            entries = struct.iter_unpack("=IB3x", found[NHA_GROUP])
            self.groups[identity] = [(member, weight + 1) for member, weight in entries]
            if identity in self.installed:
                self.write_group(pipeline, identity)
        elif NHA_OIF in found:
            self.ports[identity] = number(found[NHA_OIF])

    def route_fields(self, pipeline, found):
        identity = number(found[RTA_NH_ID]) if RTA_NH_ID in found else None
        if identity in self.groups:
            if identity not in self.installed:
                self.installed.add(identity)
                self.write_group(pipeline, identity)
            return {"nexthop_group": identity}
        if RTA_MULTIPATH in found:
            hops = [struct.unpack_from("=3xBI", hop) for hop in records(found[RTA_MULTIPATH], "=H")]
            # The field holds the weight less one, and the real fpmsyncd takes it as it is.
            return self.fields([(ifindex, weight or 1) for weight, ifindex in hops])
        ifindex = number(found[RTA_OIF]) if RTA_OIF in found else self.ports.get(identity)
        return self.fields([(ifindex, 1)])
