# SPDX-License-Identifier: GPL-2.0-or-later
"""A leaf with two colours among 700 others, with default options. See bench/scale/cluster.py."""

import json
import re
import socket

import pytest

from bench.scale.cluster import clustered
from bench.scale.failures import Harm, harm_of
from bench.scale.spines import Scale, spine_address
from lab.wait import eventually, wait_until

SCALE = Scale(spines=8, origins=700, prefixes=2800)
SHIMS_FIRST_ID = 0x37000000
NO_HARM = Harm(moved=0, dropped=0, leaked=0, stranded=0)


@pytest.fixture(scope="module", params=["kernel", "emu"])
def cluster(request):
    with clustered(SCALE, "capacity", request.param) as cluster:
        cluster.announce()
        cluster.wait_until_quiet()
        yield cluster


def expect_no_problem(cluster):
    def check():
        assert cluster.leaf.show("fabric check")["problems"] == []

    eventually(check)


def test_a_lost_uplink_moves_only_its_own_flows(cluster):
    assert harm_of(cluster, 1, cluster.cut_uplink) == NO_HARM
    expect_no_problem(cluster)


@pytest.mark.parametrize("spine", [2, 7], ids=["shared", "exclusive"])
def test_a_lost_session_moves_only_its_own_flows_and_writes_no_route(cluster, spine):
    def route_writes():
        summary = cluster.leaf.show("fabric summary")
        return [summary[layer]["routeWrites"] for layer in ("bgpd", "zebra", "shim")]

    def references_to_a_member():
        kernel = json.loads(cluster.leaf.run("ip", "-j", "nexthop"))
        ids = [str(each["id"]) for each in kernel
               if each.get("gateway") == spine_address(0) and each["id"] < SHIMS_FIRST_ID]
        return [cluster.leaf.show(f"nexthop-group rib {each}")[each]["refCount"] for each in ids]

    before, references = route_writes(), references_to_a_member()
    assert harm_of(cluster, spine, cluster.end_session) == NO_HARM
    assert route_writes() == before
    assert references and references_to_a_member() == references
    expect_no_problem(cluster)


def test_the_pages_of_groups_hold_every_set_once(cluster):
    sets = cluster.leaf.show("fabric groups")["pathSets"]
    assert len({each["id"] for each in sets}) == len(sets) == SCALE.origins
    assert all(group["buckets"] for each in sets for group in each["groups"])
    lines = cluster.leaf.vtysh("show fabric groups | include ^Path set").splitlines()
    assert [int(line.split()[-1]) for line in lines] == [each["id"] for each in sets]


def test_a_terminal_that_stalls_and_then_goes_holds_nothing_up(cluster):
    def is_showing():
        memory = cluster.leaf.vtysh("show memory bgpd")
        return bool(re.search(r"^Weft show command +: +[1-9]", memory, re.M))

    def fill_its_socket():
        terminal.sendall(b"show fabric groups json\0")
        for _ in range(2):
            assert len(cluster.leaf.show("fabric groups")["pathSets"]) == SCALE.origins
        assert is_showing()

    with socket.socket(socket.AF_UNIX) as terminal:
        terminal.connect(str(cluster.leaf.path("/run/frr/leaf1/bgpd.vty")))
        eventually(fill_its_socket)
    wait_until("the command's end", lambda: not is_showing())
