# SPDX-License-Identifier: GPL-2.0-or-later
"""An operator at vtysh.

  host1 -- leaf1 ==== two links ==== plain -- host2

plain runs FRR without Weft's modules.
"""

import os
import re
from pathlib import Path

import pytest

from lab.fabric import Fabric
from lab.node import BACKEND
from topotests.harness.changes import expect_in_force
from topotests.harness.expect import (
    expect_equal,
    expect_healthy,
    expect_kernel_weights,
    expect_split,
    session_drops,
)

PREFIX = Path(os.environ["WEFT_PREFIX"])
SAVED = "/etc/frr/frr.conf"

# One of every command, none of them at its default.
LINES = [
    "bgp fabric mode capacity observe",
    "bgp fabric missing-bandwidth average",
    "bgp fabric downlink-bandwidth",
    "bgp fabric bucket-move gap 256 force 2000",
    "bgp fabric link-health floor 75",
    "bgp fabric port swp64 bandwidth 1600000",
    "neighbor fabric fabric-bandwidth regenerate divide non-transitive scale 10",
    "neighbor to-plain-1 fabric-bandwidth keep",
    "neighbor to-plain-2 fabric-bandwidth remove",
    "bgp fabric placement force never",
]
MODE = "bgp fabric mode capacity"


def describe_fabric():
    fabric = Fabric()
    fabric.add_switch("leaf1", 65001)
    fabric.add_switch("plain", 65002, weft=False)
    fabric.add_host("host1", "leaf1")
    fabric.add_host("host2", "plain")
    fabric.connect("leaf1", "plain", links=2)
    return fabric


def weft_lines(config):
    return sorted(re.findall(r"^ (bgp fabric .*|neighbor \S+ fabric-.*)", config, re.MULTILINE))


def reload(switch, config):
    switch.path(SAVED).write_text(config)
    folders = ["--bindir", str(PREFIX / "bin"), "--confdir", "/etc/frr", "--rundir", "/run/frr"]
    switch.run(str(PREFIX / "lib/frr/frr-reload.py"), "--reload", "--stdout", *folders, SAVED)


@pytest.fixture
def leaf(net):
    leaf = net["leaf1"]
    original = leaf.running_config()
    yield leaf
    if leaf.running_config() != original:
        reload(leaf, original.partition("Current configuration:")[2])


def attempt_in_bgp(switch, line):
    return switch.attempt(*switch.vtysh_argv("configure terminal", "router bgp", line))


@pytest.mark.parametrize("line", LINES)
def test_a_line_is_shown_as_typed_and_no_takes_it_whole(leaf, line):
    others = [] if line.startswith(MODE) else [MODE]
    leaf.configure_bgp(line)
    assert weft_lines(leaf.running_config()) == sorted([line, *others])
    leaf.configure_bgp(f"no {line}")
    assert weft_lines(leaf.running_config()) == others


def test_a_line_replaces_the_one_before_it(leaf):
    leaf.configure_bgp(*LINES, MODE, "neighbor fabric fabric-bandwidth regenerate scale 2")
    lines = weft_lines(leaf.running_config())
    assert [line for line in lines if "mode" in line or "neighbor fabric" in line] == [
        MODE,
        "neighbor fabric fabric-bandwidth regenerate scale 2",
    ]


@pytest.mark.parametrize(
    "name, line",
    [
        ("d", "bgp fabric color 2 fallback d"),
        ("a", "bgp fabric class 10 dscp 26 color a"),
        ("al", "bgp fabric advertise 10.1.1.0/24 color al"),
        ("a", "bgp fabric advertise 10.1.1.0/24 color 2 backup a"),
    ],
)
def test_a_colors_name_is_not_taken_for_a_keyword_that_it_begins(leaf, name, line):
    lines = [f"bgp fabric color 1 name {name}", line]
    leaf.configure_bgp(*lines)
    assert weft_lines(leaf.running_config()) == sorted([*lines, MODE])


def test_a_flow_waits_500_ms_for_a_gap_unless_the_operator_says_otherwise(leaf):
    def force_after(line):
        leaf.configure_bgp(line)
        expect_in_force(leaf)
        summary = leaf.show("fabric summary")
        return summary.get("placementForceMs"), summary["neverReorder"]

    assert force_after("bgp fabric mode dynamic") == (500, False)
    assert force_after("bgp fabric placement force never") == (None, True)
    assert force_after("bgp fabric placement force 80") == (80, False)
    assert force_after("no bgp fabric placement force") == (500, False)


def test_write_memory_survives_a_restart(leaf):
    leaf.configure_bgp(*LINES)
    leaf.vtysh("write memory")
    assert weft_lines(leaf.path(SAVED).read_text()) == sorted(LINES)

    leaf.stop_daemon("bgpd")
    leaf.start_daemon("bgpd")
    assert weft_lines(leaf.running_config()) == sorted(LINES)
    summary = leaf.show("fabric summary")
    assert (summary["observe"], summary["missingBandwidth"]) == (True, "average")


def test_frr_reload_adds_changes_and_removes_lines_without_a_reset(leaf):
    leaf.vtysh("write memory")
    original = leaf.path(SAVED).read_text()
    drops = session_drops(leaf)

    def config_with(lines):
        config = original.replace(f" {MODE}\n", "")
        added = "".join(f" {line}\n" for line in lines)
        return config.replace(" !\n address-family", f"{added} !\n address-family", 1)

    changed = [line.replace("average", "skip").replace("scale 10", "scale 4") for line in LINES]
    changed = [line.replace("never", "500") for line in changed]
    for lines in (LINES, LINES, changed, LINES, [MODE]):
        reload(leaf, config_with(lines))
        assert weft_lines(leaf.running_config()) == sorted(lines)
    assert session_drops(leaf) == drops


@pytest.mark.parametrize(
    "line",
    [
        "bgp fabric mode",
        "bgp fabric mode fastest",
        "bgp fabric missing-bandwidth guess",
        "bgp fabric link-health floor 101",
        "bgp fabric port swp64 bandwidth 100000001",
        "bgp fabric port sixteen-letters-0 bandwidth 1",
        "bgp fabric bucket-move gap 10000001 force 1000",
        "bgp fabric bucket-move gap 500 force 3600001",
        "bgp fabric placement force 0",
        "bgp fabric placement force always",
        "neighbor fabric fabric-bandwidth",
        "neighbor fabric fabric-bandwidth regenerate scale 0",
        "neighbor fabric fabric-bandwidth regenerate scale 99999999999",
        "neighbor a'b\"]/c fabric-bandwidth keep",
    ],
)
def test_a_wrong_command_is_refused_and_changes_nothing(leaf, line):
    leaf.configure_bgp(LINES[1], LINES[3], LINES[4])
    before = leaf.running_config()
    result = attempt_in_bgp(leaf, line)
    assert result.returncode != 0 and "%" in result.stdout
    assert leaf.running_config() == before


@pytest.mark.parametrize(
    "command",
    [
        "route 10.2.1.0/33",
        "route 203.0.113.0/24",
        "vrf nowhere summary",
        "flow 10.1.1.2 2001:db8:2:1::2 udp 50000 4791",
        "flow 10.1.1.2 10.2.1.2 udp 50000 4791 dscp 64",
        "flow 10.1.1.2 10.2.1.2 udp 50000 4791 qp 16777216",
        "flow 10.1.1.2 10.2.1.2 udp 50000 4791 in nowhere",
    ],
)
def test_a_wrong_question_gets_a_reason(leaf, command):
    answer = leaf.attempt(*leaf.vtysh_argv(f"show fabric {command}"))
    assert re.match(r"% ?\w", answer.stdout) and answer.returncode == 1


@pytest.mark.parametrize(
    "line, removal",
    [
        ("neighbor to-plain-1 fabric-bandwidth keep", "no neighbor to-plain-1 interface"),
        ("neighbor fabric fabric-bandwidth remove", "no neighbor fabric peer-group"),
    ],
    ids=["neighbor", "peer-group"],
)
def test_a_removed_neighbor_takes_its_line_with_it(leaf, line, removal):
    leaf.configure_bgp(line, removal)
    assert weft_lines(leaf.running_config()) == [MODE]
    leaf.configure_bgp("neighbor fabric peer-group", "neighbor fabric remote-as external")
    leaf.configure_bgp("neighbor to-plain-1 interface peer-group fabric")
    assert weft_lines(leaf.running_config()) == [MODE]


def test_a_removed_instance_takes_everything_with_it(leaf):
    def our_groups():
        """zebra keeps its own for minutes, from any moment when the mode was off."""
        return re.findall(r"id (\d+) group \S+ proto bgp", leaf.run("ip", "nexthop"))

    leaf.configure_bgp(*LINES[1:])
    expect_equal(lambda: bool(our_groups()), True)
    leaf.configure("no router bgp")
    leaf.configure("router bgp 65001", "neighbor fabric peer-group")
    assert weft_lines(leaf.running_config()) == []
    summary = leaf.show("fabric summary")
    assert (summary["mode"], summary["missingBandwidth"]) == ("off", "equal")
    expect_equal(our_groups, [])


@pytest.mark.parametrize(
    "typed, words",
    [
        ("show fabric ", "summary neighbors route groups flow check vrf"),
        ("debug fabric ", "routes groups zebra"),
        ("configure\nrouter bgp\nbgp fabric ", "mode missing-bandwidth bucket-move"),
        ("configure\nrouter bgp\nneighbor fabric fabric-bandwidth ", "regenerate keep remove"),
    ],
    ids=["show", "debug", "bgp", "neighbor"],
)
def test_a_question_mark_lists_what_may_follow(leaf, typed, words):
    output = leaf.attempt("vtysh", stdin=f"{typed}?\n").stdout
    for word in words.split():
        assert re.search(rf"^ +{word} +\w+", output, re.MULTILINE), f"no help for {word}"


def test_tab_completes_a_command(leaf):
    output = leaf.attempt("vtysh", stdin="show fabr\tsumm\tjson\n").stdout
    assert '"missingBandwidth"' in output


def test_debugging_logs_a_reweight_only_while_it_is_on(net, leaf):
    def lines_logged_by_a_reweight():
        log = leaf.logs / "bgpd.log"
        start = len(log.read_text())
        with net.port_speeds("leaf1", {"to-plain-1": 100}):
            expect_split(net, "leaf1", {"to-plain-1": 1, "to-plain-2": 4}, families=[4])
            lines = log.read_text()[start:].splitlines()
        return [line for line in lines if re.search("BGP: .*weft: ", line)]

    leaf.vtysh("debug fabric")
    assert "fabric" in leaf.vtysh("show debugging").lower()
    assert lines_logged_by_a_reweight()
    leaf.vtysh("no debug fabric")
    assert lines_logged_by_a_reweight() == []


@pytest.mark.parametrize(
    "command, word",
    [("summary", "capacity"), ("neighbors", "to-plain-2"), ("groups", "to-plain-2")],
)
def test_each_show_has_a_form_for_people(leaf, command, word):
    expect_equal(lambda: word in leaf.vtysh(f"show fabric {command}"), True)
    assert word in leaf.vtysh(f"show fabric vrf default {command}")


def test_a_neighbor_without_weft_is_shown_as_such_and_used(net, leaf):
    neighbors = leaf.show("fabric neighbors")["neighbors"]
    assert [(each["established"], each["weft"]) for each in neighbors] == [(True, False)] * 2
    expect_split(net, "leaf1", {"to-plain-1": 1, "to-plain-2": 1})


def test_vtysh_says_when_bgpd_lacks_the_module(net):
    plain = net["plain"]
    before = plain.running_config()
    shown = plain.attempt(*plain.vtysh_argv("show fabric summary"))
    for result in (shown, attempt_in_bgp(plain, MODE)):
        assert result.returncode != 0 and "-M weft" in result.stdout
    assert plain.running_config() == before


def test_check_warns_of_nexthop_compat_mode(leaf):
    def warned():
        return "nexthop_compat_mode" in str(leaf.show("fabric check")["warnings"])

    expect_healthy(leaf)
    assert not warned()
    leaf.set_sysctls({"ipv4/nexthop_compat_mode": 1})
    try:
        expect_equal(warned, True)
        assert leaf.show("fabric check")["ok"]
    finally:
        leaf.set_sysctls({"ipv4/nexthop_compat_mode": 0})


def test_a_zebra_without_the_plugin_is_a_problem_and_still_forwards(net, leaf):
    def restart_with(zebra_options):
        leaf.stop_daemon("bgpd")
        leaf.stop_daemon("zebra")
        leaf.gear.net.daemons_options["zebra"] = zebra_options
        leaf.start_daemon("zebra")
        leaf.start_daemon("bgpd")

    leaf.vtysh("write memory")
    leaf.stop_shim()
    restart_with("")
    try:
        expect_equal(lambda: "-M weft" in str(leaf.show("fabric check")["problems"]), True)
        assert not leaf.show("fabric check")["ok"]
        expect_kernel_weights(leaf, "10.2.1.0/24", {"to-plain-1": 1, "to-plain-2": 1})
        with net.port_speeds("leaf1", {"to-plain-1": 100}):
            expect_split(net, "leaf1", {"to-plain-1": 1, "to-plain-2": 4})
    finally:
        restart_with("-M weft")
        leaf.start_shim()
    expect_healthy(leaf)


@pytest.mark.parametrize("daemon", ["bgpd", "zebra"])
def test_a_module_built_for_another_frr_refuses_to_start(leaf, daemon):
    """The copy differs from the real module only in the FRR version that was compiled into it."""
    version = leaf.run(str(PREFIX / "lib/frr" / daemon), "--version").split()[2]
    other = re.sub(r"\d", "7", version)
    module = (PREFIX / f"lib/frr/modules/{daemon}_weft.so").read_bytes()
    assert f"{version}\0".encode() in module
    copy = leaf.logs / f"{daemon}_other.so"
    copy.write_bytes(module.replace(f"{version}\0".encode(), f"{other}\0".encode()))

    argv = [str(PREFIX / "lib/frr" / daemon), "-N", "other", "--log=stdout", "-M", str(copy)]
    result = leaf.attempt("unshare", "--net", *argv)
    assert result.returncode > 0
    assert version in result.stdout and other in result.stdout


@pytest.mark.skipif(BACKEND != "emu", reason="only the emulator takes a table budget")
def test_a_table_budgets_use_and_error_are_shown(leaf):
    def shown():
        shim = leaf.show("fabric summary")["shim"]
        errors = {group.get("oversubscribedPercent")
                  for each in leaf.show("fabric groups")["pathSets"] for group in each["groups"]
                  if len(group["members"]) == 2}
        return shim.get("entryLimit"), shim.get("entries") == 5 * shim.get("groups", -1), errors

    usual = leaf.shim_options
    leaf.stop_shim()
    leaf.shim_options = [*usual, "--max-entries", "100", "--group-sizes", "5,5,5"]
    leaf.start_shim()
    try:
        # Two equal links get three buckets and two.
        expect_equal(shown, (100, True, {20}))
    finally:
        leaf.stop_shim()
        leaf.shim_options = usual
        leaf.start_shim()
