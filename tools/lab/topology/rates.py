# SPDX-License-Identifier: GPL-2.0-or-later
"""Each link's real rate."""

import re
from collections.abc import Iterator

from lab.topology.frr_files import configurations
from lab.topology.model import End, Place, Topology

DEFAULT_MBITS = 10
MAX_MBITS = 1000
# A small machine can fill a few links of this rate.
SCALED_MBITS = 100


def parse_rate(text: str) -> int:
    """In whole Mbit/s, as FRR's "bandwidth" is."""
    match = re.fullmatch(r"([0-9]+) *(?:([mg])(?:bit(?:/s)?|bps)?)?", text.strip().lower())
    mbits = int(match[1]) * (1000 if match[2] == "g" else 1) if match else 0
    if not 1 <= mbits <= MAX_MBITS:
        raise ValueError(f"{text} is not a whole rate from 1M to {MAX_MBITS}M")
    return mbits


def configured_speeds(topology: Topology) -> Iterator[tuple[End, tuple[int, Place]]]:
    for node in topology.nodes.values():
        for file in configurations(node).values():
            port = ""
            for place, line in file.lines():
                if match := re.match(r"\s*(?:int|inter|interface)\s+(\S+)", line):
                    port = match[1]
                elif line.split() == ["segment-routing"]:
                    # Its policies have a "bandwidth" too.
                    port = ""
                elif match := re.fullmatch(r"\s*bandwidth\s+([1-9][0-9]*)\s*", line):
                    yield End(node.name, port), (int(match[1]), place)


def choose_rates(topology: Topology, default_mbits: int) -> None:
    """A link with no rate of its own takes its ports' "bandwidth", scaled down with all the rest.

    Weft goes by ratios, so a design of 400G and 100G links behaves alike with 40M and 10M.
    """
    speeds = dict(configured_speeds(topology))
    given = [(link, [speeds[end] for end in link.ends if end in speeds]) for link in topology.links]
    fastest = max((min(own)[0] for link, own in given if own and not link.mbits), default=0)
    scale = 1
    while fastest > SCALED_MBITS * scale:
        scale *= 10
    for link, own in given:
        link.mbits = link.mbits or (max(1, round(min(own)[0] / scale)) if own else default_mbits)
        for mbits, place in own:
            if mbits != link.mbits:
                topology.note(place, f"bandwidth becomes {link.mbits}, the link's real Mbit/s")
