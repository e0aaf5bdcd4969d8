# SPDX-License-Identifier: GPL-2.0-or-later
"""Whether the fabric is as it should be."""
from collections import defaultdict
from typing import Any

from lab import vty
from lab.flows import Flow
from lab.network import check_sessions_whole
from lab.node import Node
from lab.probe import Trace
from lab.runner import Lab
from lab.shared import EXCLUSIVE_DSCP, EXCLUSIVE_SPINE, LEAVES, trespassers
from lab.stream import Stream
from lab.wait import NotYet


def show(switch: Node, what: str) -> Any:
    """Asks bgpd directly, as vtysh takes longer to start than most events do."""
    return vty.show(switch.path(f"/run/frr/{switch.name}/bgpd.vty"), what)


def forgive_flaps(lab: Lab) -> None:
    """A link that is held out would rightly fail "check" for up to a minute."""
    for name in lab.fabric.switches:
        vty.execute(lab[name].path(f"/run/frr/{name}/bgpd.vty"), "clear fabric dampening")


def where_lost(stream: Stream, trace: Trace) -> str:
    """The commonest fates, with how far into the trace they began."""
    fates: dict[str, list[int]] = defaultdict(list)
    for index, (flow, hosts) in enumerate(zip(trace.flows, trace.arrivals)):
        if not hosts and flow not in stream.barred:
            way = " ".join(trace.exits[index].values())
            fates[f"to {flow.destination} by {way}"].append(index)
    worst = sorted(fates.items(), key=lambda fate: -len(fate[1]))[:4]
    return "; ".join(f"{len(at)} {fate} from {at[0] / len(trace.flows):.0%}" for fate, at in worst)


def how_moved(trace: Trace) -> str:
    """The first few changes of a flow's path, with how far into the trace they came."""
    ways: dict[Flow, str] = {}
    moves = []
    for index, (flow, exits) in enumerate(zip(trace.flows, trace.exits)):
        way = " ".join(port for _, port in sorted(exits.items()))
        if ways.setdefault(flow, way) != way:
            moves.append(f"{flow.source} moved from {ways[flow]} to {way} "
                         f"at {index / len(trace.flows):.0%}")
        ways[flow] = way
    return "; ".join(moves[:4])


def check_traffic(stream: Stream, trace: Trace) -> None:
    """Raises NotYet for any harm to a packet. One that loops shows as lost."""
    faults = {
        "lost": stream.lost(trace),
        "duplicated": trace.duplicated,
        "crossed tenants": stream.leaked(trace),
        "used the exclusive colour": trespassers(trace),
    }
    for fault, count in faults.items():
        if count:
            fates = where_lost(stream, trace)
            raise NotYet(f"{count} of {len(trace.flows)} packets {fault} {fates}")


def check_healthy(lab: Lab, stream: Stream, first: int) -> None:
    """The traffic is judged from its `first` packet until the switches have answered."""
    for name in lab.fabric.switches:
        verdict = show(lab[name], "fabric check")
        if not verdict.get("ok"):
            raise NotYet(f"{name}: {verdict.get('problems', verdict)}")
    check_traffic(stream, stream.since(first))


def check_settled(leaf: Node) -> None:
    for pin in show(leaf, "fabric pins")["pins"]:
        if pin["state"] != "pinned" and pin["pinned"] != f"to-{EXCLUSIVE_SPINE}":
            raise NotYet(f"{leaf.name}: {pin}")
    for path_set in show(leaf, "fabric groups")["pathSets"]:
        if any(group.get("movingBuckets") for group in path_set["groups"]):
            raise NotYet(f"{leaf.name}: buckets are waiting to move")


def check_on_pins(leaf: Node, trace: Trace) -> None:
    """The pins' state is only bgpd's view. Packets show that a pin is back."""
    pins = {pin["source"]: pin["pinned"] for pin in show(leaf, "fabric pins")["pins"]
            if pin["pinned"] != f"to-{EXCLUSIVE_SPINE}"}
    for flow, exits in zip(trace.flows, trace.exits):
        port = exits.get(leaf.name, "")
        if (port.startswith("to-spine") and flow.dscp != EXCLUSIVE_DSCP
                and port != pins.get(flow.source, port)):
            raise NotYet(f"{flow} is not on its pin")


def check_whole(lab: Lab, stream: Stream) -> None:
    """Healthy, with every path back in use, and with no flow still to return to one."""
    forgive_flaps(lab)
    for name in lab.fabric.switches:
        check_sessions_whole(lab.fabric, name, show(lab[name], "bgp neighbors"))
        if show(lab[name], "fabric summary")["changesPending"]:
            raise NotYet(f"{name}: a change of its configuration has yet to take effect")
    for name in LEAVES:
        check_settled(lab[name])
    check_healthy(lab, stream, len(stream.sent))
    trace = stream.since(len(stream.sent))
    for name in LEAVES:
        check_on_pins(lab[name], trace)
    for flow, exits in zip(trace.flows, trace.exits):
        if flow.dscp == EXCLUSIVE_DSCP and EXCLUSIVE_SPINE not in exits:
            raise NotYet(f"{flow} is not on its colour")
