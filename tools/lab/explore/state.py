# SPDX-License-Identifier: GPL-2.0-or-later
"""A running lab, as the keeper records it for the commands that come later."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from lab.explore.container import Container
from lab.fabric import Fabric, Port
from lab.network import Network
from lab.node import Node
from lab.topology.model import End, Link, Refused

STATE = Path(os.environ.get("WEFT_LAB") or "/run/weft-lab").absolute()
LOGS = STATE / "logs"
RECORD = STATE / "lab.json"
PROGRAM = os.environ.get("WEFT_LAB_PROGRAM", "weft-lab")
# The namespaces of the keeper itself.
KEEPER = Node("lab", 1, LOGS)


class Lab(Network):
    def __init__(self, nodes: Mapping[str, Container], switches: list[str], hosts: list[str],
                 links: list[Link]) -> None:
        super().__init__(Fabric(), nodes)
        self.containers = nodes
        self.links = links
        # The node that runs the controller, and the folder of its credentials.
        self.station: tuple[str, str] | None = None
        for name in switches:
            self.fabric.add_switch(name, 0)
        for name in hosts:
            self.fabric.add_outsider(name)
        for link in links:
            near, far = (Port(*end, gbits=0) for end in link.ends)
            self.fabric.cables.append((near, far))

    def __getitem__(self, name: str) -> Container:
        if name not in self.containers:
            raise Refused(f"there is no node {name}; there are {', '.join(self.containers)}")
        return self.containers[name]

    def link_at(self, node: str, port: str) -> Link:
        for link in self.links:
            if End(node, port) in link.ends:
                return link
        ports = ", ".join(each.name for each in self.fabric.ports(self[node].name))
        raise Refused(f"{node} has no port {port}; it has {ports or 'none'}")

    def save(self) -> None:
        # A node's variables may hold secrets.
        RECORD.touch(0o600)
        RECORD.write_text(json.dumps({
            "nodes": {name: [node.pid, node.init_pid, node.environment]
                      for name, node in self.containers.items()},
            "switches": list(self.fabric.switches),
            "hosts": list(self.fabric.hosts),
            "links": [[link.ends, link.mtu, link.mbits] for link in self.links],
            "station": self.station,
            "path": os.environ["PATH"],
        }))


def load() -> Lab:
    """Also finds the programs where the keeper did."""
    record = json.loads(RECORD.read_text())
    os.environ["PATH"] = record["path"]
    nodes = {name: Container(name, pid, LOGS / "nodes" / name, init_pid, environment)
             for name, (pid, init_pid, environment) in record["nodes"].items()}
    links = [Link((End(*near), End(*far)), *rest) for (near, far), *rest in record["links"]]
    lab = Lab(nodes, record["switches"], record["hosts"], links)
    lab.station = record["station"]
    return lab
