# SPDX-License-Identifier: GPL-2.0-or-later
"""A bridge spliced into a cable, which loses packets where neither switch can count them."""
from collections.abc import Iterator
from contextlib import contextmanager

from lab.network import Network

# Classic BPF: drop the packet if a random number is below the limit, or else try the next filter.
DROP_BELOW = "4,32 0 0 4294963256,53 1 0 {},6 0 0 2,6 0 0 4294967295"


def drop_filter(part: float) -> list[str]:
    """The end of a "tc filter add" that loses that part of the packets."""
    return ["bpf", "da", "bytecode", DROP_BELOW.format(round(part * 0xFFFFFFFF))]


class Splice:
    """Goes into the cable at a switch's port, in the namespace of an outsider.

    Splices that share an outsider each need a tag of their own.
    """

    def __init__(self, network: Network, switch: str, port: str, outsider: str,
                 tag: str = "") -> None:
        far = network.fabric.far_end(network.fabric.port(switch, port))
        self.node = network[outsider]
        self.ends = {switch: f"near{tag}", far.node: f"far{tag}"}
        self.bridge = f"splice{tag}"
        self.node.set_sysctls({"ipv6/conf/default/disable_ipv6": 1})
        network[switch].ip(f"link delete dev {port}")
        self.node.ip(f"link add name {self.bridge} up type bridge mcast_snooping 0")
        for name, own in ((switch, port), (far.node, far.name)):
            end = self.ends[name]
            self.node.ip(f"link add name {end} up master {self.bridge} type veth "
                         f"peer name {own} netns {network[name].pid}")
            self.node.run("tc", "qdisc", "add", "dev", end, "clsact")
            network[name].set_sysctls({f"ipv6/conf/{own}/accept_dad": 0,
                                       f"ipv4/conf/{own}/rp_filter": 0})
            network[name].ip(f"link set dev {own} up")

    @contextmanager
    def losing(self, sender: str, part: float, protocol: str = "all") -> Iterator[None]:
        """Loses that part of what one end sends. protocol is as tc names it."""
        hook = ("dev", self.ends[sender], "ingress", "protocol", protocol, "pref", "1")
        self.node.run("tc", "filter", "add", *hook, *drop_filter(part))
        try:
            yield
        finally:
            self.node.run("tc", "filter", "delete", *hook)
