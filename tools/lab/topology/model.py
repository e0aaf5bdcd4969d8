# SPDX-License-Identifier: GPL-2.0-or-later
"""A topology as it was read. Whatever can still fail keeps the place that it came from."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lab.fabric import Address

MAX_NODES = 64
MAX_LINKS = 256
BACKENDS = ("kernel", "emu")
MANAGEMENT_PORT = "eth0"
FRR_FOLDER = "/etc/frr"


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Refused(Exception):
    """What stops the lab, in words for its user."""


class Command(NamedTuple):
    argv: list[str]
    place: Place


class File(NamedTuple):
    """A file for a node. `start` is where its first line was read."""

    content: bytes
    start: Place
    mode: int = 0o644

    def lines(self) -> list[tuple[Place, str]]:
        texts = self.content.decode(errors="replace").split("\n")
        return [(Place(self.start.file, n), text) for n, text in enumerate(texts, self.start.line)]


@dataclass
class NodeSpec:
    name: str
    place: Place
    hostname: str
    is_switch: bool = False
    is_bridge: bool = False
    is_controller: bool = False
    backend: str | None = None
    # By their paths in the node.
    files: dict[str, File] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    # These run before FRR starts, as a container's own settings take effect before its programs.
    settings: list[Command] = field(default_factory=list)
    program: Command | None = None
    execs: list[Command] = field(default_factory=list)
    has_management: bool = True
    management: dict[int, Address] = field(default_factory=dict)


class End(NamedTuple):
    node: str
    port: str

    def __str__(self) -> str:
        return f"{self.node}:{self.port}"


@dataclass
class Link:
    ends: tuple[End, End]
    mtu: int
    # 0 until rates.py has chosen one.
    mbits: int = 0


@dataclass
class Topology:
    name: str
    nodes: dict[str, NodeSpec] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    # By address family.
    gateways: dict[int, Address] = field(default_factory=dict)
    management_mtu: int = 1500
    # What is not honoured. Nodes that inherit a line share one message about it.
    noted: set[tuple[Place, str]] = field(default_factory=set)

    def note(self, place: Place, text: str) -> None:
        # One line, as an empty one would end the keeper's report.
        self.noted.add((place, " ".join(text.split())))

    @property
    def notes(self) -> list[str]:
        return [f"{place}: {text}" for place, text in sorted(self.noted)]
