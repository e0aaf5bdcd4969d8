# SPDX-License-Identifier: GPL-2.0-or-later
"""Copies the kernel's neighbours to APPL_DB. A link-local one needs its port's setting,
which is read only when the neighbour appears.
"""

import ipaddress
import select
import socket
import struct

from topotests.harness.sonic import netlink
from topotests.harness.sonic.databases import produce

RTM_GETNEIGH, RTMGRP_NEIGH, NDA_DST, NDA_LLADDR = 30, 4, 1, 2
NUD_UNUSABLE = 0x01 | 0x20 | 0x40


class Neighsyncd:
    def __init__(self, databases, entered):
        self.databases = databases
        self.entered = entered
        self.ignored = set()

    def neighbors(self, asking):
        asking.send(netlink.message(RTM_GETNEIGH, netlink.REQUEST | netlink.DUMP, bytes(12)))
        while True:
            for kind, body in netlink.messages(asking.recv(1 << 16)):
                if kind == netlink.DONE:
                    return
                ifindex, state = struct.unpack_from("=4xIH", body)
                found = netlink.attributes(body[12:])
                if NDA_LLADDR in found and not state & NUD_UNUSABLE:
                    yield socket.if_indextoname(ifindex), ipaddress.ip_address(found[NDA_DST])

    def is_wanted(self, port, address):
        setting = self.databases.config.hget(f"INTERFACE|{port}", "ipv6_use_link_local_only")
        if address.version == 6 and address.is_link_local and setting != "enable":
            self.ignored.add((port, address))
        return (port, address) not in self.ignored

    def serve(self, stopping):
        known = set()
        with (self.entered(), socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as asking,
              socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as news):
            news.bind((0, RTMGRP_NEIGH))
            while not stopping.is_set():
                now = {f"{port}:{address}" for port, address in list(self.neighbors(asking))
                       if self.is_wanted(port, address)}
                with self.databases.appl.pipeline() as pipeline:
                    for key in known ^ now:
                        produce(pipeline, "NEIGH_TABLE", key, {"neigh": 1} if key in now else None)
                    pipeline.execute()
                known = now
                wait_s = 0.2
                while select.select([news], [], [], wait_s)[0]:
                    news.recv(1 << 16)
                    wait_s = 0
