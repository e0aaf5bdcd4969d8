# SPDX-License-Identifier: GPL-2.0-or-later
"""Each link's load, from the kernel's counters on its ports."""

import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

from lab.explore import cables
from lab.explore.state import KEEPER, Lab
from lab.topology.model import End, Link

PERIOD_S = 1.0
BAR_COLUMNS = 10
CLEAR_SCREEN = "\033[H\033[J"


class Reading(NamedTuple):
    time_s: float
    sent_bytes: int


def read(lab: Lab, links: Sequence[Link]) -> dict[End, Reading]:
    readings: dict[End, Reading] = {}
    for name in {end.node for link in links for end in link.ends}:
        with open(f"/proc/{lab[name].pid}/net/dev") as file:
            rows = [line.replace(":", " ").split() for line in file][2:]
        readings |= {End(name, row[0]): Reading(time.monotonic(), int(row[9])) for row in rows}
    return readings


def load_text(before: Reading | None, after: Reading | None, mbits: int) -> str:
    """A node may have renamed its port, and then there is no reading."""
    if not before or not after:
        return f"{'-':>6} {'':{BAR_COLUMNS}}"
    load = (after.sent_bytes - before.sent_bytes) / (after.time_s - before.time_s) / 125_000
    bar = "#" * min(BAR_COLUMNS, round(BAR_COLUMNS * load / mbits))
    return f"{load:6.1f} {bar:.<{BAR_COLUMNS}}"


def table(lab: Lab, links: Sequence[Link], before: dict[End, Reading], after: dict[End, Reading]
          ) -> str:
    wires = cables.devices(KEEPER)
    rates = {name: cables.real_rates(lab[name]) for name in {link.ends[0].node for link in links}}
    width = max((len(str(end)) for link in links for end in link.ends), default=0)
    lines = [f"{'A':{width}}  {'B':{width}}   Rate  {'Mbit/s from A':17}  Mbit/s from B"]
    for link in links:
        a, b = link.ends
        mbits = rates[a.node].get(a.port, link.mbits)
        own = [wires.get(name, {}) for name in cables.wires(lab, link)]
        is_up = all("LOWER_UP" in wire.get("flags", ()) for wire in own)
        loads = "  ".join(load_text(before.get(end), after.get(end), mbits) for end in link.ends)
        fault = own[0].get("ifalias", "") if is_up else "down"
        lines.append(f"{a!s:{width}}  {b!s:{width}}  {mbits:4}M  {loads}  {fault}".rstrip())
    return "\n".join(lines)


def watch(lab: Lab, names: Sequence[str], once: bool) -> None:
    chosen = {lab[name].name for name in names or lab.nodes}
    links = [link for link in lab.links if chosen & {end.node for end in link.ends}]
    before = read(lab, links)
    while True:
        time.sleep(PERIOD_S)
        after = read(lab, links)
        is_live = sys.stdout.isatty() and not once
        print(CLEAR_SCREEN * is_live + table(lab, links, before, after), flush=True)
        if once:
            return
        before = after
