# SPDX-License-Identifier: GPL-2.0-or-later
"""A YAML file whose values know their lines."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import yaml

from lab.topology.model import Place, Refused, Topology

T = TypeVar("T")

MAX_BYTES = 1 << 20
VARIABLE = re.compile(r"\$\$|\$([A-Za-z_]\w*)|\$\{(\w+)(?:(:?)([-=+])([^}\n]*))?\}")
# YAML has no tab stops of its own. With a wrong one, the keys of a list's entry do not line up.
TAB_STOPS = (8, 4, 2)


class Item:
    """A value, at the line of its key. One that is absent or null is an empty one of any type."""

    def __init__(self, node: Any, place: Place, key: str) -> None:
        self.node = None if node is None or node.tag.endswith(":null") else node
        self.place = place
        self.key = key

    def __bool__(self) -> bool:
        return self.node is not None

    def refuse(self, text: str) -> NoReturn:
        raise Refused(f"{self.place}: {text}")

    def _value(self, kind: type, description: str) -> Any:
        if self and not isinstance(self.node, kind):
            self.refuse(f"{self.key} must be {description}")
        return self.node.value if self.node else ""

    def _place_of(self, node: Any) -> Place:
        return Place(self.place.file, node.start_mark.line + 1)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def text(self) -> str:
        return str(self._value(yaml.ScalarNode, "a single value"))

    def parse(self, convert: Callable[[str], T]) -> T:
        try:
            return convert(self.text())
        except ValueError as error:
            self.refuse(f"{self.key}: {error}")

    def entries(self) -> list["Item"]:
        nodes = self._value(yaml.SequenceNode, "a list")
        return [Item(node, self._place_of(node), f"an entry of {self.key}") for node in nodes]

    def fields(self) -> dict[str, "Item"]:
        own: dict[str, Item] = {}
        merged: dict[str, Item] = {}
        for key, node in self._value(yaml.MappingNode, "a mapping"):
            name = Item(key, self._place_of(key), "a key").text()
            item = Item(node, self._place_of(key), name)
            if name == "<<":
                for source in [item] if item.is_mapping else item.entries():
                    merged = source.fields() | merged
            elif own.setdefault(name, item) is not item:
                item.refuse(f"{name} is already given on line {own[name].place.line}")
        return merged | own

    def __getitem__(self, key: str) -> "Item":
        """Older files have mgmt_ipv4 for mgmt-ipv4, and so on."""
        fields = self.fields()
        return fields.get(key, fields.get(key.replace("-", "_"), Item(None, self.place, key)))

    def note_others(self, known: Collection[str], topology: Topology) -> None:
        """Keys that start with x- only hold anchors."""
        for key, item in self.fields().items():
            if key.replace("_", "-") not in known and not key.startswith("x-"):
                topology.note(item.place, f"{key} is ignored: the lab has no such setting")


def substitute(match: re.Match[str]) -> str:
    """As a shell would, but an unset variable is left for the node's own shell."""
    plain, braced, colon, operator, word = match.groups()
    if match[0] == "$$":
        return "$"
    value = os.environ.get(plain or braced)
    if not operator:
        return match[0] if value is None else value
    is_set = bool(value) if colon else value is not None
    word = VARIABLE.sub(substitute, word)
    if operator == "+":
        return word if is_set else ""
    return str(value) if is_set else word


def read_text(path: Path) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"{path}: {error.strerror}") from None
    if len(text) > MAX_BYTES:
        raise Refused(f"{path}: a topology file can have up to 1 MiB")
    if "\0" in text:
        raise Refused(f"{path}:1: this is not UTF-8 text; save it as that")
    return text


def load(path: Path) -> Item:
    text = VARIABLE.sub(substitute, read_text(path))
    for n, line in enumerate(text.split("\n"), 1):
        if re.match(r"[^#]*\{\{.*\}\}", line):
            raise Refused(f"{path}:{n}: the lab does not expand Go templates; give it the result")
    problems = []
    for stop in (0, *TAB_STOPS):
        spaced = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(stop), text)
        try:
            root = yaml.compose(spaced if stop else text, yaml.CSafeLoader)
            return Item(root, Place(str(path), 1), "the file")
        except yaml.MarkedYAMLError as error:
            problems.append((error.problem_mark.line + 1, error.problem))
        except yaml.reader.ReaderError as error:
            problems.append((text.encode()[:error.position].count(b"\n") + 1, error.reason))
    line, problem = max(problems)
    raise Refused(f"{path}:{line}: not YAML: {problem}")
