# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a plan on both sides, and says how they differ."""

import json
import time
from typing import NamedTuple

from lab.fabric import FAMILIES
from lab.wait import eventually
from topotests.differential import shares
from topotests.differential.layout import FABRIC, WITH_MODE
from topotests.differential.testbed import in_parallel
from topotests.differential.view import View, activity, sessions_of, wait_until_still

# A difference counts once it has outlasted this much silence in BGP. FRR checks the condition of
# an advertisement every 5 s.
PATIENCE_S = 7
RETRY_S = 1
GIVE_UP_S = 120
# Enough to show an outcome that only one flow in a hundred has.
MANY_FLOWS = 1000

SAME, DIFFERS = "same", "DIFFERS"


class Result(NamedTuple):
    verdict: str
    differences: list


def check_established(testbed, plan):
    for side in testbed.sides:
        for switch in FABRIC.switches:
            sessions = sessions_of(side, switch)
            for port in plan.ports(switch):
                for family in FAMILIES:
                    peer = sessions.get((f"ipv{family}Unicast", plan.session(port, family)), {})
                    assert peer.get("state") == "Established", f"{switch}: {port.name} is down"


def sender(path):
    return str(path.get("peer"))


def explain(plain, weft):
    """Of two lists of paths, only what differs."""
    if isinstance(plain, list) and isinstance(weft, list):
        plain, weft = ([json.loads(path) for path in ours if path not in theirs]
                       for ours, theirs in ((plain, weft), (weft, plain)))
        if len(plain) == len(weft):
            plain, weft = (min(paths, key=sender) for paths in (plain, weft))
    if isinstance(plain, dict) and isinstance(weft, dict):
        keys = sorted(key for key in plain | weft if plain.get(key) != weft.get(key))
        plain, weft = ({key: each.get(key) for key in keys} for each in (plain, weft))
    return f"{str(weft)[:400]}, but with no mode {str(plain)[:400]}"


def different_facts(plan, plain, weft):
    for key in sorted(plain.facts | weft.facts):
        if plan.only_forwarding and key[0] in ("RIB", "advertised"):
            continue
        if plain.facts.get(key) != weft.facts.get(key):
            yield f"{', '.join(key)}: {explain(plain.facts.get(key), weft.facts.get(key))}"


def different_arrivals(plan, plain, weft):
    pairs = [
        (host, target.address(family))
        for host in plan.senders for target in plan.targets for family in FAMILIES
    ]
    in_parallel(lambda view: view.send(pairs), (plain, weft))
    # Where packets can end in several places, a few flows may have missed one.
    for pair in [pair for pair in pairs if plain.arrivals[pair] != weft.arrivals[pair]][:8]:
        for view in (plain, weft):
            view.send([pair], MANY_FLOWS)
        if plain.arrivals[pair] != weft.arrivals[pair]:
            found = explain(plain.arrivals[pair], weft.arrivals[pair])
            yield f"packets from {pair[0]} to {pair[1]}: {found}"
            return
    yield from (
        f"packets from {host} to {address} may end elsewhere"
        for host, address in pairs
        if plain.arrivals[host, address] != weft.arrivals[host, address]
    )


def unmet_premises(plan, plain, weft):
    """A plan that proves nothing must not pass."""
    for name, effect in plan.effects:
        if not effect(plain):
            yield f"{name} has no effect with no mode"
    if not shares.has_unequal_weights(plain, weft):
        yield "no weights are unequal"
    for switch in WITH_MODE:
        if not weft.side.show(switch, "fabric summary")["shim"].get("synchronized"):
            yield f"{switch} has no shim"


def look(testbed, plan, *, first):
    plain, weft = (View(side, plan) for side in testbed.sides)
    found = list(different_facts(plan, plain, weft))
    found += shares.wrong_weights(plan, plain, weft)
    # Packets cost the most, and would only repeat what is known.
    if not found:
        found += different_arrivals(plan, plain, weft)
        found += shares.wrong_packet_shares(weft)
        found += unmet_premises(plan, plain, weft) if first else []
    return found


def lasting_differences(testbed, plan, *, first=False):
    start = silent_since = time.monotonic()
    before = None
    while True:
        now = wait_until_still(testbed, plan.still_s)
        if now != before:
            before, silent_since = now, time.monotonic()
        late = time.monotonic() - silent_since > PATIENCE_S
        found = look(testbed, plan, first=first)
        if activity(testbed) == before and (late or not found):
            return found
        if time.monotonic() - start > GIVE_UP_S:
            return found or ["BGP never falls silent"]
        time.sleep(RETRY_S)


def follow(testbed, plan):
    for side in testbed.sides:
        side.start(plan)
    for switch, lines, undoing in plan.zebra:
        testbed.configure_zebra(switch, lines, undoing)
    for side in testbed.sides:
        side.load(plan)
    eventually(lambda: check_established(testbed, plan))
    if plan.late_modes:
        wait_until_still(testbed, plan.still_s)
    for switch in plan.late_modes:
        testbed.weft.add_mode(plan, switch)

    if found := lasting_differences(testbed, plan, first=True):
        return found
    for description, deed in plan.steps:
        deed(testbed)
        if found := lasting_differences(testbed, plan):
            return [f"after {description}:", *found]
    return []


def run(testbed, plan):
    """A daemon that dies leaves the testbed broken."""
    found = []
    try:
        with testbed.undo:
            try:
                found = follow(testbed, plan)
            finally:
                testbed.faults += [fault for side in testbed.sides for fault in side.stop_bgp()]
    except AssertionError as error:
        testbed.faults.append(str(error))
    found += testbed.faults
    return Result(DIFFERS if found else SAME, found)
