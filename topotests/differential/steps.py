# SPDX-License-Identifier: GPL-2.0-or-later
"""What happens to both sides once they agree. Each returns a description, and the deed."""

from contextlib import suppress
from itertools import product

from lab.fabric import FAMILIES
from lab.node import CommandFailed
from lab.wait import wait_until
from topotests.differential.layout import FAR_END, SPINES
from topotests.differential.plan import SHARED
from topotests.differential.view import wait_until_still

SPEEDS = (25, 40, 50, 100, 200, 400)


def set_network(testbed, plan, prefix, *, present):
    for family in FAMILIES:
        line = f"{'' if present else 'no '}network {prefix.text(family)}"
        testbed.configure("leaf2", *plan.in_family("leaf2", family, line))


def link_failure(plan, chance):
    port = chance.choice(plan.ports(chance.choice(SPINES)))

    def deed(testbed):
        for side in testbed.sides:
            testbed.undo.enter_context(side.link_down(port.node, port.name))
            # Only eBGP sessions end with their link. This stands in for the hold timer.
            for end, family in product((port, FAR_END[port]), FAMILIES):
                # One from a listen range may be gone already.
                with suppress(CommandFailed):
                    side.configure(end.node, f"do clear bgp {plan.session(end, family)}")

    return f"{port.node} loses {port.name}", deed


def session_shutdown(plan, chance):
    leaf = chance.choice(["leaf1", "leaf2"])
    port = chance.choice(plan.ports(leaf, chance.choice(SPINES)))
    names = dict.fromkeys(plan.session(port, family) for family in FAMILIES)
    lines = [f"router bgp {plan.asn[leaf]}", *(f"neighbor {name} shutdown" for name in names)]
    return f"{leaf} shuts down {port.name}", lambda testbed: testbed.configure(leaf, *lines)


def withdrawal(plan, chance):
    prefixes = [each for each in chance.sample(SHARED, 3) if each in plan.networks["leaf2"]]

    def deed(testbed):
        for prefix in prefixes:
            set_network(testbed, plan, prefix, present=False)

    return "leaf2 withdraws some prefixes", deed


def change_speeds(plan, chance, count):
    port = chance.choice(plan.ports(chance.choice(SPINES), "leaf2"))
    speeds = chance.sample([each for each in SPEEDS if each != plan.speeds[port]], count)

    def deed(testbed):
        for gbits in speeds:
            wait_until_still(testbed, plan.still_s)
            for side in testbed.sides:
                side.set_speeds({port: gbits, FAR_END[port]: gbits})

    return f"{port.node}'s {port.name} runs at {speeds} Gbit/s", deed


def speed_change(plan, chance):
    return change_speeds(plan, chance, 1)


def restless_speed(plan, chance):
    return change_speeds(plan, chance, 5)


def graceful_shutdown(plan, chance):
    spine = chance.choice(SPINES)
    lines = (f"router bgp {plan.asn[spine]}", "bgp graceful-shutdown")
    return f"{spine} shuts down gracefully", lambda testbed: testbed.configure(spine, *lines)


def drain(plan, chance):
    """FRR's nearest thing marks routes in another way, so only forwarding can be compared."""
    spine = chance.choice(SPINES)
    router = f"router bgp {plan.asn[spine]}"

    def deed(testbed):
        plan.only_forwarding = True
        testbed.plain.configure(spine, router, "bgp graceful-shutdown")
        testbed.weft.configure(spine, router, "bgp fabric drain")

    return f"{spine} is drained", deed


def soft_clear(plan, chance):
    switch = chance.choice(["leaf1", *SPINES])

    def deed(testbed):
        for side in testbed.sides:
            side.configure(switch, "do clear bgp * soft")

    return f"{switch} applies its policy again", deed


def flap_until_suppressed(plan, prefix):
    def all_paths(testbed, test):
        return all(
            test(path)
            for side in testbed.sides
            for family in FAMILIES
            for path in side.show("leaf1", f"bgp ipv{family} {prefix.text(family)}")["paths"]
        )

    def deed(testbed):
        for present in (False, True) * 3:
            set_network(testbed, plan, prefix, present=present)
            wait_until("leaf1 to hear of the flap", lambda: all_paths(
                testbed, lambda path: path.get("dampeningHistoryEntry", False) != present
            ))
        assert all_paths(testbed, lambda path: path.get("dampeningSuppressed"))

    return f"{prefix.text(4)} flaps until it is suppressed", deed


def limit_prefixes(plan, chance):
    """The limit is set by what the session carries with no mode."""
    switch, neighbor, room = chance.choice([
        ("outside", "leaf1", 0),
        ("outside", "leaf1", 0),
        ("leaf1", "outside", -1),
        ("leaf1", chance.choice(SPINES), -1),
        ("leaf1", chance.choice(SPINES), 4),
        ("leaf1", chance.choice(SPINES), chance.choice([0, 4])),
    ])
    port = plan.ports(switch, neighbor)[0]

    def deed(testbed):
        lines = []
        for family in FAMILIES:
            session = plan.session(port, family)
            peers = testbed.plain.show(switch, f"bgp ipv{family} unicast summary")["peers"]
            limit = max(1, peers[session]["pfxRcd"] + room)
            line = f"neighbor {session} maximum-prefix {limit}"
            lines += [(side, plan.in_family(switch, family, line)) for side in testbed.sides]
        for side, each in lines:
            side.configure(switch, *each)

    return f"{switch} limits {neighbor} to its prefixes {room:+}", deed


CHANGES = {
    "link-failure": link_failure,
    "session-shutdown": session_shutdown,
    "withdrawal": withdrawal,
    "speed-change": speed_change,
    "graceful-shutdown": graceful_shutdown,
    "drain": drain,
}
