# SPDX-License-Identifier: GPL-2.0-or-later
"""A file with every command in it: saved, restarted, reloaded, and written in other ways.

  host1 -- leaf1 ---- leaf2 -- host2
"""

import re
from pathlib import Path

import pytest

from lab.clos import add_leaves
from lab.fabric import Fabric
from lab.wait import eventually
from topotests.harness.changes import SAVED, expect_in_force, losing_nothing, reload, weft_lines
from topotests.harness.expect import expect_equal, expect_healthy, session_drops
from topotests.harness.writes import writes

FULL = (Path(__file__).parent / "leaf1/frr.conf").read_text()
LINES = weft_lines(FULL)
BARE = "".join(line for line in FULL.splitlines(True) if not weft_lines(line))


def with_lines(lines):
    added = "".join(f" {line}\n" for line in lines)
    return BARE.replace(" !\n address-family", f"{added} !\n address-family", 1)


def backwards(*, names_first):
    lines = [line.strip() for line in reversed(FULL.splitlines()) if weft_lines(line)]
    return with_lines(sorted(lines, key=lambda line: names_first and " name " not in line))


def in_our_lines(pattern, replacement):
    lines = FULL.splitlines(True)
    return "".join(re.sub(pattern, replacement, x) if weft_lines(x) else x for x in lines)


VARIANTS = {
    "CRLF": FULL.replace("\n", "\r\n"),
    "tabs": in_our_lines(" ", "\t"),
    "upper-case hex": in_our_lines(r"2001:\S+", lambda match: match[0].upper()),
    "host bits": in_our_lines(r"(?:(\.)0|(::))/(?!0)", r"\g<1>\g<2>9/"),
    "backwards": backwards(names_first=True),
}


def describe_fabric():
    fabric = Fabric()
    add_leaves(fabric, 2, 1)
    fabric.connect("leaf1", "leaf2")
    fabric.switches["leaf2"].bgp_lines += [
        "bgp fabric mode static",
        "neighbor fabric fabric-color 100",
    ]
    return fabric


def bgp_config(switch):
    return switch.running_config().partition("router bgp")[2]


def load(switch, config):
    switch.path(SAVED).write_text(config)
    return switch.attempt("vtysh", "--inputfile", SAVED)


def remove_every_line(switch):
    switch.configure_bgp(*(f"no {line}" for line in sorted(LINES, key=lambda x: " name " in x)))
    assert weft_lines(switch.running_config()) == []


@pytest.fixture
def leaf(net):
    leaf = net["leaf1"]
    assert weft_lines(leaf.running_config()) == LINES
    yield leaf
    if weft_lines(leaf.running_config()) != LINES:
        reload(leaf, FULL)


def test_the_file_has_every_command(leaf):
    listed = leaf.vtysh("configure terminal", "router bgp", "list permutations")
    keywords = r"^ *(?:bgp fabric|neighbor \S+(?= fabric-)) ([a-z-]+)"
    assert set(re.findall(keywords, listed, re.M)) == set(re.findall(keywords, FULL, re.M))


def test_every_command_survives_write_memory_and_a_restart(leaf):
    leaf.vtysh("write memory")
    assert weft_lines(leaf.path(SAVED).read_text()) == LINES
    before = bgp_config(leaf)
    leaf.stop_daemon("bgpd")
    leaf.start_daemon("bgpd")
    assert bgp_config(leaf) == before


def test_frr_reload_of_the_same_file_changes_nothing(net, leaf):
    def session():
        return leaf.show("bgp neighbors to-leaf2")["to-leaf2"]

    def state():
        summary = leaf.show("fabric summary")
        sent = session()["messageStats"]
        return (
            bgp_config(leaf),
            summary["changesPending"],
            writes(leaf),
            sent["updatesSent"],
            sent["routeRefreshSent"],
            session_drops(leaf),
        )

    def settled():
        first = state()
        leaf.vtysh("write memory")
        assert state() == first
        return first

    expect_in_force(leaf)
    expect_healthy(leaf)
    # The last End-of-RIB comes a second after the session does.
    expect_equal(lambda: session()["bgpTimerUpMsec"] > 3000, True)
    before = eventually(settled)
    with losing_nothing(net, "host1", "host2"):
        for config in (leaf.path(SAVED).read_text(), FULL):
            reload(leaf, config)
            assert state() == before


def test_frr_reload_removes_adds_and_changes_every_command(leaf):
    changed = [
        re.sub(r"\b\d+$", lambda number: str(int(number[0]) + 1), line)
        if "/" not in line.split()[-1]
        else line
        for line in LINES
    ]
    changed = [line.replace("black", "dark").replace("static", "dynamic") for line in changed]
    drops = session_drops(leaf)
    for config in (BARE, FULL, with_lines(sorted(changed, key=lambda x: " name " not in x)), FULL):
        reload(leaf, config)
        assert weft_lines(leaf.running_config()) == weft_lines(config)
    assert session_drops(leaf) == drops


def test_a_name_moves_to_another_number_and_a_second_reload_clears_the_old_one(leaf):
    moved = FULL.replace("color 100 name black", "color 150 name black")
    reload(leaf, moved)
    left_behind = "bgp fabric color 100 fallback gray"
    assert weft_lines(leaf.running_config()) == sorted([*weft_lines(moved), left_behind])
    reload(leaf, moved)
    assert weft_lines(leaf.running_config()) == weft_lines(moved)
    reload(leaf, FULL)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_written_another_way_gives_the_same_result(leaf, variant):
    config = VARIANTS[variant]
    assert config != FULL
    remove_every_line(leaf)
    result = load(leaf, config)
    assert result.returncode == 0, result.stdout
    assert weft_lines(leaf.running_config()) == LINES
    reload(leaf, config)
    assert weft_lines(leaf.running_config()) == LINES


def test_a_color_used_before_it_is_named_is_refused_by_name_and_the_rest_is_kept(leaf):
    remove_every_line(leaf)
    result = load(leaf, backwards(names_first=False))
    early = [line for line in LINES if re.search("black|gray", line) and " name " not in line]
    assert result.returncode != 0
    assert len(re.findall("(?:black|gray) is neither", result.stdout)) == len(early), result.stdout
    assert weft_lines(leaf.running_config()) == [line for line in LINES if line not in early]
