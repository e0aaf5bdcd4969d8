# SPDX-License-Identifier: GPL-2.0-or-later
"""What a leaf's flows do while one of its spines fails."""
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event

from bench.scale.cluster import Cluster, colors, uplink
from lab.background import in_background


@contextmanager
def repeated(action: Callable[[], object], pause_s: float) -> Iterator[list[float]]:
    """Runs it from before the block until after it, and lists how long each run took."""
    times_s: list[float] = []

    def run_once() -> None:
        start_s = time.monotonic()
        action()
        times_s.append(time.monotonic() - start_s)

    def run(done: Event) -> None:
        run_once()
        while not done.wait(pause_s):
            run_once()
        run_once()

    with in_background(run):
        yield times_s


@dataclass(frozen=True)
class Harm:
    """In flows."""

    moved: int  # seen off their first uplink, although it still worked
    dropped: int  # missing a packet, although their first uplink still worked
    leaked: int  # seen outside their colour
    stranded: int  # with no working uplink at the end


def harm_of(cluster: Cluster, spine: int, fail: Callable[[int], None]) -> Harm:
    color_of = {uplink(each): color for each, color in enumerate(colors(cluster.scale))}
    traces = [cluster.exits()]
    with repeated(lambda: traces.append(cluster.exits()), 0.1):
        fail(spine)
        cluster.wait_until_quiet()
    flows = list(zip(*traces))
    others = [{port for _, port in flow} for flow in flows if flow[0][1] != uplink(spine)]
    return Harm(
        moved=sum(len(ports - {None}) > 1 for ports in others),
        dropped=sum(None in ports for ports in others),
        leaked=sum(any(port and color_of[port] != color for color, port in flow) for flow in flows),
        stranded=sum(port in (None, uplink(spine)) for _, port in traces[-1]))
