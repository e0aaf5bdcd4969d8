# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs weft-agent on a switch, and reads its metrics."""

import re

from lab import station
from lab.node import Node, stop
from lab.wait import NotYet

METRICS_PORT = 9862
SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def http_get(node: Node, port: int, path: str) -> str:
    """Fetches a page from the node's loopback. Raises NotYet until it is served."""
    try:
        status, text = station.http_get(node, port, path)
    except OSError as error:
        raise NotYet(f"{node.name}: {path}: {error}") from None
    if status != 200:
        raise NotYet(f"{node.name}: {path}: {status} {text}")
    return text


class Agent:
    def __init__(self, switch: Node, *options: str) -> None:
        self.switch = switch
        self.options = options
        self.start()

    def start(self) -> None:
        argv = ("weft-agent", *self.switch.frr_options, *self.options)
        self.process = self.switch.start(*argv, log="weft-agent.out")

    def stop(self, *, kill: bool = False) -> None:
        if kill:
            self.process.kill()
            self.process.wait()
        elif self.process.returncode is None and stop(self.process):
            raise RuntimeError(f"{self.switch.name}: weft-agent did not exit cleanly")

    def page(self) -> str:
        return http_get(self.switch, METRICS_PORT, "/metrics")

    def metric(self, name: str, **labels: str) -> float:
        """The sum of its samples that have these labels. NotYet if there are none."""
        samples = (SAMPLE.fullmatch(line) for line in self.page().splitlines())
        values = [
            float(sample[3])
            for sample in samples
            if sample and sample[1] == name
            if labels.items() <= dict(LABEL.findall(sample[2] or "")).items()
        ]
        if not values:
            raise NotYet(f"{self.switch.name}: no {name} with {labels}")
        return sum(values)
