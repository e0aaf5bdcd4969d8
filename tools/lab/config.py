# SPDX-License-Identifier: GPL-2.0-or-later
"""The frr.conf of a switch in a fabric."""

from lab.fabric import FAMILIES, Fabric, Port, Switch


def interface_lines(switch: Switch, port: Port, speeds: bool = True) -> list[str]:
    lines = [f" bandwidth {port.gbits * 1000}"] * speeds
    for address in port.addresses:
        lines.append(f" {'ip' if address.version == 4 else 'ipv6'} address {address}")
    if switch.graceful and not port.addresses:
        lines.append(" ipv6 nd ra-interval 1")
    if switch.link_local:
        lines.append(f" ipv6 address {switch.link_local}/64")
    return [f"interface {port.name}", *lines, "exit", "!"] if lines else []


def sessions(fabric: Fabric, switch: str) -> list[tuple[str, tuple[int, ...]]]:
    """Each neighbour that is a switch, with the families that its session carries."""
    found: list[tuple[str, tuple[int, ...]]] = []
    for port in fabric.fabric_ports(switch):
        if port.addresses:
            found += [(str(far.ip), (far.version,)) for far in fabric.far_end(port).addresses]
        else:
            found.append((port.name, FAMILIES))
    return found


def bgp_lines(fabric: Fabric, switch: Switch) -> list[str]:
    """Unnumbered sessions share a peer group. A numbered link has a session for each family."""
    lines = [
        f"router bgp {switch.asn}",
        f" bgp router-id {switch.router_id}",
        " no bgp default ipv4-unicast",
        " bgp bestpath as-path multipath-relax",
    ]
    if switch.weft and switch.mode:
        lines.append(f" bgp fabric mode {switch.mode}")
    if switch.graceful:
        lines += [" bgp graceful-restart", " bgp graceful-restart preserve-fw-state"]

    every = sessions(fabric, switch.name)
    unnumbered = [name for name, families in every if families == FAMILIES]
    peers = [(name, families) for name, families in every if families != FAMILIES]
    if unnumbered:
        lines.append(" neighbor fabric peer-group")
        peers.insert(0, ("fabric", FAMILIES))
    for name, _ in peers:
        lines += [f" neighbor {name} remote-as external", f" neighbor {name} timers connect 1"]
    lines += [f" neighbor {name} interface peer-group fabric" for name in unnumbered]
    lines += [f" {line}" for line in switch.bgp_lines]

    for family in FAMILIES:
        lines += [" !", f" address-family ipv{family} unicast"]
        for port in fabric.downlinks(switch.name):
            lines.append(f"  network {port.address(family).network}")
        lines += [f"  neighbor {name} activate" for name, families in peers if family in families]
        lines.append(" exit-address-family")
    return lines + ["exit"]


def frr_conf(fabric: Fabric, name: str, *, speeds: bool = True) -> str:
    switch = fabric.switches[name]
    if switch.config:
        return switch.config
    lines = ["frr defaults datacenter", f"hostname {name}", "!"]
    for port in fabric.ports(name):
        lines += interface_lines(switch, port, speeds)
    return "\n".join(lines + bgp_lines(fabric, switch)) + "\n"
