# SPDX-License-Identifier: GPL-2.0-or-later
"""Turns zebra's FPM stream into APPL_DB records, as SONiC's fpmsyncd does."""

import ipaddress
import select
import socket
import struct

from topotests.harness.sonic.databases import produce
from topotests.harness.sonic.netlink import attributes, messages, number, records

FPM_PORT = 2620
RTM_NEWROUTE, RTM_DELROUTE, RTM_NEWNEXTHOP, RTM_DELNEXTHOP = 24, 25, 104, 105
RTA_DST, RTA_OIF, RTA_GATEWAY, RTA_MULTIPATH, RTA_VIA, RTA_NH_ID = 1, 4, 5, 9, 18, 30
NHA_ID, NHA_GROUP, NHA_OIF, NHA_GATEWAY = 1, 2, 5, 6
MAIN_TABLE = 254


def gateway_of(found):
    octets = found[RTA_VIA][2:] if RTA_VIA in found else found.get(RTA_GATEWAY)
    return str(ipaddress.ip_address(octets)) if octets else ""


class Fpmsyncd:
    def __init__(self, databases, entered):
        self.databases = databases
        self.nexthops, self.groups, self.installed = {}, {}, set()
        with entered():
            self.names = dict(socket.if_nameindex())
            self.listener = socket.create_server(("127.0.0.1", FPM_PORT))

    def serve(self, stopping):
        while not stopping.is_set():
            if select.select([self.listener], [], [], 0.05)[0]:
                with self.listener.accept()[0] as zebra:
                    self.nexthops, self.groups, self.installed = {}, {}, set()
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
                    for kind, body in messages(pending[4:size]):
                        self.take(pipeline, kind, body)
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
            "nexthop": ",".join(gateway for gateway, _, _ in members),
            "ifname": ",".join(self.names.get(ifindex, "unknown") for _, ifindex, _ in members),
            "weight": ",".join(str(weight) for _, _, weight in members),
        }

    def write_group(self, pipeline, group):
        members = [(*self.nexthops.get(member, ("", 0)), weight)
                   for member, weight in self.groups[group]]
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
            gateway = gateway_of({RTA_GATEWAY: found.get(NHA_GATEWAY)})
            self.nexthops[identity] = gateway, number(found[NHA_OIF])

    def route_fields(self, pipeline, found):
        identity = number(found[RTA_NH_ID]) if RTA_NH_ID in found else None
        if identity in self.groups:
            if identity not in self.installed:
                self.installed.add(identity)
                self.write_group(pipeline, identity)
            return {"nexthop_group": identity}
        if RTA_MULTIPATH in found:
            hops = [(gateway_of(attributes(hop[8:])), *struct.unpack_from("=3xBI", hop))
                    for hop in records(found[RTA_MULTIPATH], "=H")]
            # The field holds the weight less one, and the real fpmsyncd takes it as it is.
            return self.fields([(gateway, port, weight or 1) for gateway, weight, port in hops])
        if RTA_OIF in found:
            return self.fields([(gateway_of(found), number(found[RTA_OIF]), 1)])
        return self.fields([(*self.nexthops.get(identity, ("", 0)), 1)])
