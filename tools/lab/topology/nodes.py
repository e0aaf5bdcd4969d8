# SPDX-License-Identifier: GPL-2.0-or-later
"""A node's settings: its own, then its group's, its kind's and the defaults."""

import os
import re
import shlex
from pathlib import Path

from lab.topology import binds
from lab.topology.document import Item, read_text
from lab.topology.model import BACKENDS, FRR_FOLDER, Command, NodeSpec, Refused, Topology

BRIDGE_KINDS = ("bridge", "ovs-bridge")
KINDS = ("linux", "frr", *BRIDGE_KINDS)
KEYS = {
    "kind", "group", "image", "image-pull-policy", "labels", "hostname", "binds", "startup-config",
    "exec", "env", "env-files", "sysctls", "entrypoint", "cmd", "network-mode", "mgmt-ipv4",
    "mgmt-ipv6",
    # These always hold: a node starts afresh, with every capability inside its own namespaces.
    "enforce-startup-config", "cap-add", "privileged",
}
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}")


class Settings:
    def __init__(self, own: Item, section: Item, lab_name: str) -> None:
        defaults, groups, kinds = section["defaults"], section["groups"], section["kinds"]
        self.layers = [defaults, groups[defaults["group"].text()], groups[own["group"].text()], own]
        self.kind = self.value("kind")
        kind = kinds[self.kind.text() or "linux"]
        self.layers = [defaults, kind, own]
        self.layers.insert(2, groups[self.value("group").text()])
        lab = f"clab-{lab_name}"
        self.magic = {"LabName": lab, "NodeName": own.key, "Dir": lab,
                      "NodeDir": f"{lab}/{own.key}"}

    def value(self, key: str) -> Item:
        found = [layer[key] for layer in reversed(self.layers)]
        return next(filter(None, found), found[0])

    def entries(self, key: str) -> list[Item]:
        return [entry for layer in self.layers for entry in layer[key].entries()]

    def fields(self, key: str) -> dict[str, Item]:
        return {name: item for layer in self.layers for name, item in layer[key].fields().items()}

    def expand(self, item: Item) -> str:
        return re.sub(r"__clab(\w+?)__", lambda m: self.magic.get(m[1], m[0]), item.text())

    def words(self, item: Item) -> list[str]:
        """As in containerlab, no shell reads a command."""
        if item.is_mapping:
            item.refuse("put this command in quotes, as YAML takes its colon for a key's")
        return item.parse(lambda _: shlex.split(self.expand(item)))


def read_environment(settings: Settings) -> dict[str, str]:
    environment = {}
    for item in settings.entries("env-files"):
        try:
            text = read_text(binds.resolve(item, settings.expand(item)))
        except Refused as problem:
            item.refuse(str(problem))
        for name, value in re.findall(r"(?m)^\s*(?:export\s+)?(\w+)=(.*)", text):
            environment[name] = value.strip().strip("\"'")
    own = {name: settings.expand(item) for name, item in settings.fields("env").items()}
    if own.pop("__IMPORT_ENVS", "") == "true":
        environment |= os.environ
    return environment | own


def read_labels(settings: Settings, node: NodeSpec) -> None:
    for name, item in settings.fields("labels").items():
        if name == "weft.backend" and item.text() in BACKENDS:
            node.backend = item.text()
        elif name == "weft.role" and item.text() == "controller":
            node.is_controller = True
        elif name.startswith("weft."):
            item.refuse(f"the lab's labels are weft.backend: {' or '.join(BACKENDS)}, "
                        "and weft.role: controller")


def read_commands(settings: Settings, node: NodeSpec) -> None:
    for name, item in settings.fields("sysctls").items():
        node.settings.append(Command(["sysctl", "-w", "--", f"{name}={item.text()}"], item.place))
    entrypoint, cmd = settings.value("entrypoint"), settings.value("cmd")
    if argv := settings.words(entrypoint) + settings.words(cmd):
        node.program = Command(argv, (entrypoint or cmd).place)
    node.execs = [Command(settings.words(item), item.place)
                  for item in settings.entries("exec") if item]


def read_node(settings: Settings, topology: Topology) -> NodeSpec:
    own, kind = settings.layers[-1], settings.kind.text() or "linux"
    if not NAME.fullmatch(own.key):
        own.refuse(f"a node's name has up to 63 letters, digits and _.-, unlike {own.key}")
    if kind not in KINDS:
        settings.kind.refuse(f"{own.key} is of kind {kind}; the lab runs only {', '.join(KINDS)}")
    for layer in settings.layers:
        layer.note_others(KEYS, topology)

    node = NodeSpec(own.key, own.place, settings.expand(settings.value("hostname")) or own.key)
    node.is_bridge = kind in BRIDGE_KINDS
    node.environment = read_environment(settings)
    read_labels(settings, node)
    read_commands(settings, node)
    binds.read_binds([(item, settings.expand(item)) for item in settings.entries("binds")],
                     node, topology)
    if config := settings.value("startup-config"):
        binds.read_startup_config(config, settings.expand(config), node)
    node.is_switch = not node.is_bridge and (
        kind == "frr" or "frr" in settings.value("image").text().lower()
        or any(Path(path).is_relative_to(FRR_FOLDER) for path in node.files))

    mode = settings.value("network-mode")
    node.has_management = not node.is_bridge and mode.text() != "none"
    if mode.text() not in ("", "none", "bridge"):
        topology.note(mode.place, "network-mode is ignored: each node has a network of its own")
    return node
