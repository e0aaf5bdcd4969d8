# SPDX-License-Identifier: GPL-2.0-or-later
"""ExaBGP as a switch's scripted neighbours: another make of router, and an independent decoder."""

import json
import struct
from contextlib import contextmanager

from lab.node import stop
from lab.wait import eventually

TRANSITIVE = 0x00
NON_TRANSITIVE = 0x40
LINK_BANDWIDTH = 0x04
FIRST_ASN = 65101

ENVIRONMENT = ("exabgp.daemon.user=root", "exabgp.daemon.drop=false", "exabgp.api.cli=false")

# ExaBGP takes commands from a helper process's output, and reports to its input.
HELPERS = """
process commands {{
    run /usr/bin/tail -n +1 -s 0.05 -f {commands};
    encoder text;
}}
process received {{
    run /bin/sh {recorder};
    encoder json;
}}
"""

NEIGHBOR = """
neighbor {switch} {{
    router-id {address};
    local-address {address};
    local-as {asn};
    peer-as {switch_asn};
    family {{ ipv4 unicast; }}
    api commands-{asn} {{ processes [ commands ]; }}
    api received-{asn} {{
        processes [ received ];
        receive {{ parsed; packets; consolidate; update; }}
    }}
}}
"""


def float_octets(gbits):
    return struct.pack("!f", gbits * 1e9 / 8).hex()


def bandwidth(value, *, kind=TRANSITIVE, asn=FIRST_ASN):
    """A Link Bandwidth community in hexadecimal. value is Gbit/s, or its four octets."""
    octets = value if isinstance(value, str) else float_octets(value)
    return f"{kind:02x}{LINK_BANDWIDTH:02x}{asn:04x}{octets}"


def is_bandwidth(community):
    return community[:4] in ("0004", "4004")


class Speaker:
    """One router for each port of a node. The Nth is in AS 65100 + N."""

    def __init__(self, net, name):
        self.node = net[name]
        self.commands = self.node.logs / "commands"
        self.updates = self.node.logs / "updates.json"
        self.sessions = {}
        self.announced = set()

        recorder = self.node.logs / "recorder.sh"
        # The shell stays, as ExaBGP takes a closed pipe for a dead helper.
        recorder.write_text(f"cat >>{self.updates}\nexit\n")
        config = HELPERS.format(commands=self.commands, recorder=recorder)
        for asn, port in enumerate(net.fabric.ports(name), FIRST_ASN):
            far = net.fabric.far_end(port)
            session = {"switch": str(far.address(4).ip), "address": str(port.address(4).ip)}
            self.sessions[far.name] = session
            switch_asn = net.fabric.switches[far.node].asn
            config += NEIGHBOR.format(asn=asn, switch_asn=switch_asn, **session)
        self.config = self.node.logs / "exabgp.conf"
        self.config.write_text(config)
        self.commands.write_text("")
        self.updates.write_text("")

    def _tell(self, port, command):
        with open(self.commands, "a") as file:
            print(f"neighbor {self.sessions[port]['switch']} {command}", file=file)

    def address(self, port):
        """Here and below, port is the switch's end of the cable."""
        return self.sessions[port]["address"]

    def announce(self, port, prefix, *communities, next_hop="self", extra=""):
        if communities:
            extra += f" extended-community [ {' '.join(f'0x{each}' for each in communities)} ]"
        self._tell(port, f"announce route {prefix} next-hop {next_hop} {extra}")
        self.announced.add((port, prefix))

    def withdraw_all(self):
        while self.announced:
            port, prefix = self.announced.pop()
            self._tell(port, f"withdraw route {prefix} next-hop self")

    def history(self, port, prefix):
        """Each announcement's attributes, with its "octets", and None for each withdrawal."""
        history = []
        # The last piece is empty, or a line that is still being written.
        for line in self.updates.read_text().split("\n")[:-1]:
            report = json.loads(line)
            neighbor = report.get("neighbor", {})
            if neighbor.get("address", {}).get("local") != self.address(port):
                continue
            update = neighbor.get("message", {}).get("update", {})
            if {"nlri": prefix} in update.get("withdraw", {}).get("ipv4 unicast", []):
                history.append(None)
            for routes in update.get("announce", {}).get("ipv4 unicast", {}).values():
                if {"nlri": prefix} in routes:
                    history.append(update["attribute"] | {"octets": report["body"].lower()})
        return history

    def received(self, port, prefix):
        """The extended communities that the prefix now has on that session, in hexadecimal."""
        attributes = [None, *self.history(port, prefix)][-1]
        if attributes is None:
            return None
        return sorted(f"{each['value']:016x}" for each in attributes.get("extended-community", []))

    def expect_received(self, port, prefix, *communities):
        def check():
            assert self.received(port, prefix) == sorted(communities)

        eventually(check)


@contextmanager
def speaking(net, name):
    speaker = Speaker(net, name)
    process = net[name].start("env", *ENVIRONMENT, "exabgp", str(speaker.config), log="exabgp.out")

    def check_established():
        for port in net.fabric.ports(name):
            address = str(port.address(4).ip)
            peer = net[net.fabric.far_end(port).node].show(f"bgp neighbors {address}")[address]
            assert peer["bgpState"] == "Established"

    try:
        eventually(check_established)
        yield speaker
    finally:
        stop(process)
