# SPDX-License-Identifier: GPL-2.0-or-later
"""Reading topology files: the forms that they come in, and what is refused."""

import re
from pathlib import Path

import pytest

from lab.explore.options import design_of, parse
from lab.topology.frr_files import choose_daemons
from lab.topology.generate import write_topology
from lab.topology.model import Refused
from lab.topology.read import read_topology

PLAIN = """\
name: two
x-tool: &tool
  env: {FROM: anchor}
mgmt:
  ipv4_subnet: 192.0.2.0/24
topology:
  defaults:
    kind: linux
    env: {A: defaults, B: defaults, C: defaults, D: defaults}
    exec:
      - echo "__clabNodeName__ in" $$HOME ${WEFT_NEVER_SET:=7}
  kinds:
    linux:
      env: {B: kind, C: kind, D: kind}
      binds:
        - other.conf:/etc/frr/frr.conf
  groups:
    own:
      env: {C: group, D: group}
      binds:
        - __clabNodeName__.conf:/etc/frr/frr.conf:ro
  nodes:
    a:
      group: own
      env: {D: node}
      exec:
        - ip link
    1:
      <<: *tool
      mgmt-ipv4: 192.0.2.2
    bare:
  links:
    - endpoints: ["a:eth1", "1:eth1"]
      mtu: 1500
      vars:
        rate: 25M
    - type: veth
      endpoints:
        - node: a
          interface: eth2
        - node: bare
          interface: eth1
"""
CONFIG = "interface eth2\n bandwidth 200000\nrouter bgp 1\n neighbor eth1 bfd\n"
FORMS = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "a tab a level": lambda text: re.sub(r"(?m)^ +", lambda m: m[0].replace("  ", "\t"), text),
    "tab stops of 4": lambda text: re.sub(r"(?m)^ +", lambda m: m[0].replace(" " * 4, "\t"), text),
    "tab stops of 8": lambda text: re.sub(r"(?m)^ {8}", "\t", text),
    "tabs between words": lambda text: re.sub(r"(:|bandwidth|router) ", "\\1\t", text),
    "trailing space": lambda text: text.replace("\n", " \t\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \n\t\n"),
    "comments": lambda text: "# {{ one }}\n" + text.replace("\n", "\n  # it's: two\n"),
    "no last newline": str.rstrip,
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read_files(text, **files):
        for name, content in {"lab.yml": text, "other.conf": "", "a.conf": CONFIG, **files}.items():
            Path(name).write_bytes(content.encode())
        return read_topology(Path("lab.yml"))

    return read_files


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_reads_the_same(read, tmp_path, form):
    topology = read(form(PLAIN), **{"a.conf": form(CONFIG)})
    a, one, bare = topology.nodes.values()
    assert a.environment == {"A": "defaults", "B": "kind", "C": "group", "D": "node"}
    assert one.environment["FROM"] == "anchor"
    assert [each.argv for each in a.execs] == [["echo", "a in", "$HOME", "7"], ["ip", "link"]]
    assert [str(node.management[4]) for node in (a, one, bare)] == [
        "192.0.2.3/24", "192.0.2.2/24", "192.0.2.4/24"]
    assert [(*map(str, link.ends), link.mtu, link.mbits) for link in topology.links] == [
        ("a:eth1", "1:eth1", 1500, 25), ("a:eth2", "bare:eth1", 9500, 20)]
    config = a.files["/etc/frr/frr.conf"].content.decode()
    assert "\r" not in config and "\ufeff" not in config
    for daemon in ("bgpd", "bfdd"):
        (tmp_path / daemon).touch()
    assert list(choose_daemons(a, topology, tmp_path))[3:] == ["bgpd", "bfdd"]
    assert len(topology.notes) == 1 and "bandwidth becomes 20" in topology.notes[0]


@pytest.mark.parametrize("old, new, message", [
    ("kind: linux", "kind: ceos", "8: a is of kind ceos"),
    ("other.conf", "absent.conf", "16: absent.conf does not exist"),
    ("other.conf:/etc", "other.conf:etc", "16: a bind is SOURCE:/PATH"),
    ("- ip link", "- echo 'open", "27: an entry of exec: No closing quotation"),
    ("- ip link", "- echo a: b", "27: put this command in quotes"),
    ("192.0.2.2", "198.51.100.2", "30: mgmt-ipv4: 198.51.100.2 is not a free address"),
    ("0/24", "0/30", "5: 192.0.2.0/30 is too small"),
    ("    bare:", "    a:", "31: a is already given on line 23"),
    ("    bare:", "    ../up:", "31: a node's name"),
    ("    bare:", "    {{ .name }}:", "31: the lab does not expand Go templates"),
    ("    bare:", "    bare: {labels: {weft.backend: sonic}}", "31: the lab's labels"),
    ("    bare:", "    bare: &loop {<<: *loop}", " an anchor or a bound folder contains itself"),
    pytest.param("    bare:", "".join(f"    n{n}:\n" for n in range(63)),
                 "22: a topology has 1 to 64 nodes", id="too many nodes"),
    ('"1:eth1"', '"2:eth1"', "33: there is no node 2"),
    ('"1:eth1"', '"1:eth0"', "33: 1:eth0 is the management port"),
    ('"1:eth1"', '"1:eth1 up"', "33: 1:eth1 up: an endpoint is NODE:PORT"),
    ('"1:eth1"', "1: eth1", "33: an endpoint is NODE:PORT, with no space"),
    ('"1:eth1"', '"1:all"', "33: 1:all: the kernel keeps the name"),
    (', "1:eth1"', "", "33: a link needs two endpoints"),
    ("mtu: 1500", "mtu: [1500]", "34: mtu must be a single value"),
    ("mtu: 1500", "mtu: 1500: 9000", "34: not YAML"),
    ("25M", "400G", "36: rate: 400G is not a whole rate"),
    ("interface: eth2", "interface: eth1", "39: a:eth1 is already used on line 33"),
])
def test_a_refusal_names_its_line(read, old, new, message):
    with pytest.raises(Refused, match=f"^lab.yml:{re.escape(message)}"):
        read(PLAIN.replace(old, new))


@pytest.mark.parametrize("old, new, message", [
    ("    bare:", "    bare: {memory: 1G}", "31: memory is ignored"),
    ("    bare:", "    bare: {network-mode: host}", "31: network-mode is ignored"),
    ("    bare:", "    bare: {binds: [/sys/fs:/sys/fs]}", "31: /sys/fs is not bound"),
    ("    bare:", "    bare: {binds: [__clabDir__/a:/a]}", "31: clab-two/a is not bound"),
    ('"1:eth1"', '"host:veth1"', "33: this link is left out"),
    ("rate: 25M", "speed: 25M", "36: speed is ignored"),
    ("    bare:", '    bare: {"a\\n\\nb": 1}', "31: a b is ignored"),
    ("type: veth", "type: macvlan", "37: this macvlan link is left out"),
])
def test_what_is_left_out_is_named(read, old, new, message):
    notes = read(PLAIN.replace(old, new)).notes
    assert any(note.startswith(f"lab.yml:{message}") for note in notes), notes


def test_a_volume_a_dead_link_and_latin_1_do_not_stop_a_node(read):
    Path("frr").mkdir()
    Path("frr/frr.conf").write_bytes(b"interface eth1\n description caf\xe9\n")
    Path("frr/.#frr.conf").symlink_to("an-editors-lock")
    topology = read("topology:\n nodes:\n  a:\n   binds: [/data, 'frr://etc/frr/']\n")
    node = topology.nodes["a"]
    assert node.folders == ["/data", "/etc/frr"]
    assert "description caf" in node.files["/etc/frr/frr.conf"].content.decode()
    assert topology.notes == ["lab.yml:4: frr/.#frr.conf is not bound: it is a link to nothing"]


def test_a_bandwidth_belongs_to_its_own_block(read):
    config = "int eth2\n bandwidth 50\nsegment-routing\n traffic-eng\n  bandwidth 7\n"
    assert read(PLAIN, **{"a.conf": config}).links[1].mbits == 50


def test_a_daemon_that_the_build_lacks_is_named_where_it_is_asked_for(read, tmp_path):
    text = "topology:\n nodes:\n  a:\n   binds: [daemons:/etc/frr/daemons]\n" \
           "   startup-config: |\n    hostname a\n    router ospf\n"
    topology = read(text, daemons="# Ours\nospfd=yes\nzebra_options=$(date)\n")
    assert list(choose_daemons(topology.nodes["a"], topology, tmp_path)) == [
        "mgmtd", "zebra", "staticd"]
    assert [note.split(": ")[0] for note in topology.notes] == [
        "daemons:2", "daemons:3", "lab.yml:7"]


def test_a_written_fabric_has_what_was_asked_for(tmp_path):
    options = parse("--links 1,2,1 --spines 2 --hosts 2 --rate 20M --mode static --backend emu"
                    .split())
    topology = read_topology(write_topology(design_of(options), tmp_path))
    assert topology.notes == []
    switches = {name: node for name, node in topology.nodes.items() if node.is_switch}
    assert list(switches) == ["leaf1", "leaf2", "leaf3", "spine1", "spine2"]
    assert {node.backend for node in switches.values()} == {"emu"}
    assert [link.mbits for link in topology.links] == [20, 20, 40, 40, 20, 20] + [20] * 8
    config = switches["leaf1"].files["/etc/frr/frr.conf"].content.decode()
    assert "mode static\n" in config and "fabric uplinks to-spine1 to-spine2\n" in config
    with pytest.raises(Refused, match="is not empty"):
        write_topology(design_of(options), tmp_path)
    with pytest.raises(Refused, match="a lab can have 64 and 256"):
        write_topology(design_of(parse(["--leaves", "40"])), tmp_path / "large")
