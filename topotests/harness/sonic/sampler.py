# SPDX-License-Identifier: GPL-2.0-or-later
"""Samples forwarded packets for sFlow, and sends them as a chip's driver does, through CoPP."""

import functools
import itertools
import select
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

from lab.sockets import SO_RCVBUFFORCE
from topotests.harness.sonic import netlink

COPP_PER_S = 1000
TURN_S, TURNS_PER_CONFIG_READ = 0.02, 10
SOL_NETLINK, NETLINK_NO_ENOBUFS = 270, 5
HEADER_BYTES, ETHERNET_BYTES = 128, 14
NETLINK_NETFILTER, NETLINK_GENERIC = 12, 16
LOG_GROUP, LOG_PACKET, LOG_CONFIG, LOG_COMMAND, LOG_BIND = 6343, 0x400, 0x401, 1, 1
LOG_INDEV, LOG_OUTDEV, LOG_PAYLOAD, LOG_PREFIX = 4, 5, 9, 10
# The number of the controller's family, and of its group: see psample.c.
FAMILY = 0x10
IIFINDEX, OIFINDEX, ORIGSIZE, SAMPLE_GROUP, SAMPLE_RATE, DATA = 0, 1, 2, 3, 5, 6
INGRESS_GROUP = 1


@functools.cache
def built():
    folder = tempfile.TemporaryDirectory(prefix="weft-psample.")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", f"{folder.name}/psample.so",
                    Path(__file__).with_name("psample.c")], check=True)
    return folder


def preload():
    """The value of LD_PRELOAD for a shim that is to get these samples."""
    return f"{built().name}/psample.so"


class Sampler:
    def __init__(self, databases, run, entered, ports):
        self.databases = databases
        self.run = run
        self.entered = entered
        self.ports = ports
        # SONiC's is a port's speed in Mbit/s, which would leave these slow links with no sample.
        self.default_rate = 1
        self.names_egress = True

    def rates(self):
        config = self.databases.config
        if (config.hget("FEATURE|sflow", "state"),
                config.hget("SFLOW|global", "admin_state")) != ("enabled", "up"):
            return {}
        return {port: config.hget(f"SFLOW_SESSION|{port}", "sample_rate") or self.default_rate
                for port in self.ports}

    def program(self, rates):
        rules = [f"add rule inet sflow draw iifname {port} numgen random mod {rate} 0 "
                 f'limit name copp log prefix "{rate}" group {LOG_GROUP} '
                 f"snaplen {HEADER_BYTES - ETHERNET_BYTES} queue-threshold 1"
                 for port, rate in rates.items()]
        self.run("nft -f - <<'END'\n" + "\n".join([
            "add table inet sflow; delete table inet sflow; add table inet sflow",
            f"add limit inet sflow copp {{ rate {COPP_PER_S}/second burst 100 packets; }}",
            "add chain inet sflow draw { type filter hook forward priority 0; }", *rules, "END"]))

    def sample(self, logged):
        packet = logged[LOG_PAYLOAD]
        is_ipv4 = packet[0] >> 4 == 4
        length = int.from_bytes(packet[2:4] if is_ipv4 else packet[4:6], "big") + 40 * (not is_ipv4)
        ports = {IIFINDEX: LOG_INDEV} | ({OIFINDEX: LOG_OUTDEV} if self.names_egress else {})
        parts = {
            **{kind: struct.pack("=H", int.from_bytes(logged[source], "big"))
               for kind, source in ports.items()},
            ORIGSIZE: struct.pack("=I", ETHERNET_BYTES + length),
            SAMPLE_GROUP: struct.pack("=I", INGRESS_GROUP),
            SAMPLE_RATE: struct.pack("=I", int(logged[LOG_PREFIX].rstrip(b"\0"))),
            DATA: bytes(12) + (b"\x08\x00" if is_ipv4 else b"\x86\xdd") + packet,
        }
        body = bytes(4) + b"".join(netlink.attribute(*each) for each in parts.items())
        return netlink.message(FAMILY, 0, body)

    def serve(self, stopping):
        with self.entered():
            log = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_NETFILTER)
            out = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)
        with log, out:
            log.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 4 << 20)
            log.setsockopt(SOL_NETLINK, NETLINK_NO_ENOBUFS, 1)
            log.send(netlink.message(LOG_CONFIG, netlink.REQUEST, struct.pack("!2xH", LOG_GROUP)
                                     + netlink.attribute(LOG_COMMAND, bytes([LOG_BIND]))))
            rates = None
            for turn in itertools.count():
                if stopping.wait(TURN_S):
                    return
                if turn % TURNS_PER_CONFIG_READ == 0 and rates != (wanted := self.rates()):
                    self.program(rates := wanted)
                while select.select([log], [], [], 0)[0] and not stopping.is_set():
                    for kind, body in netlink.messages(log.recv(1 << 16)):
                        if kind == LOG_PACKET:
                            out.sendto(self.sample(netlink.attributes(body[4:])),
                                       (0, 1 << FAMILY - 1))
