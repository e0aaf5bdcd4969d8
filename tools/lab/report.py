# SPDX-License-Identifier: GPL-2.0-or-later
"""What the demo and the lab print."""

from collections.abc import Mapping

from lab.network import Network

BAR_COLUMNS = 40

DRAWING = """\
                 +--- spine1 ===+
                 +--- spine2 ===+
  host1 -- leaf1 +              + leaf2 -- host2
                 +--- spine3 ===+
                 +--- spine4 ===+

            ---  one 400G link      ===  four 400G links"""


def bar(percent: float, full_percent: float) -> str:
    return "#" * round(BAR_COLUMNS * percent / full_percent)


def speed_text(gbits: float) -> str:
    return f"{gbits:.0f}G" if gbits >= 10 else f"{gbits * 1000:.0f}M"


def route_paths(network: Network, switch: str, prefix: str) -> dict[str, dict[str, float]]:
    """By neighbour: the Gbit/s that it advertises, if any, and the percentage that Weft wants."""
    paths: dict[str, dict[str, float]] = {}
    for path in network[switch].show(f"fabric route {prefix}").get("paths", []):
        neighbor = network.fabric.far_end(network.fabric.port(switch, path["interface"])).node
        entry = paths.setdefault(neighbor, {"wanted": 0})
        entry["wanted"] += path["wantedPercent"]
        if "capacityBitsPerSec" in path:
            entry["gbits"] = path["capacityBitsPerSec"] / 1e9
    return paths


def print_shares(paths: Mapping[str, Mapping[str, float]], measured: Mapping[str, float]) -> None:
    full = max([100 / 3, *measured.values(), *(path["wanted"] for path in paths.values())])
    for name in sorted({*paths, *measured}):
        path = paths.get(name, {})
        offer = f"advertises {speed_text(path['gbits'])}" if "gbits" in path else ""
        wanted, got = path.get("wanted", 0), measured.get(name, 0)
        if paths:
            print(f"  {name:7} {offer:18}wanted   {wanted:5.1f}%  {bar(wanted, full)}".rstrip())
        label = " " * 26 if paths else f"{name:7} "
        print(f"  {label}measured {got:5.1f}%  {bar(got, full)}".rstrip(), flush=True)
