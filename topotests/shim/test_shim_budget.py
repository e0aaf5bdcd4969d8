# SPDX-License-Identifier: GPL-2.0-or-later
"""weft-shim inside an ASIC's limits on groups, entries and sizes."""

import pathlib
import subprocess

import pytest

from shim_client import path_set, removal, route
from shim_switch import FAR, KERNEL_UPLINK, base_state, counts, nexthops, wait_for

EIGHT_GROUPS = "--profile", "tomahawk4", "--max-groups", "8"


def others(numbers):
    """Sets with weights unlike any other's."""
    return [path_set(n, nexthops(), (1, 1, 1, n)) for n in numbers]


def gone(set_id):
    return removal(path_set(set_id, [], []))


def test_the_ninth_group_borrows_until_there_is_room(switch):
    zebra = switch.start(*EIGHT_GROUPS, state=base_state((1, 1, 0, 0)) + others(range(2, 9)))
    zebra.apply(path_set(9, nexthops(), (3, 2, 1, 0)), route(FAR[4], 9))
    assert set(switch.send(600).values()) == {1, 2}
    assert zebra.group(9).lender_path_set == 1
    assert zebra.group(9).oversubscription == pytest.approx(1.5)
    assert "path set 9, class 0: no room" in zebra.status().problems[0]

    switch.set_link(1, "down")
    assert set(switch.send(100).values()) == {2}
    switch.set_link(1, "up")

    zebra.apply(gone(8))
    wait_for(lambda: not zebra.status().problems, "the promotion")
    wait_for(lambda: counts(switch.send(600)) == pytest.approx([300, 200, 100, 0], abs=50),
             "its own weights")
    assert (zebra.status().groups.used, zebra.status().borrowing_groups) == (8, 0)


def test_a_borrower_never_follows_its_lender_onto_another_path(switch):
    zebra = switch.start(*EIGHT_GROUPS, state=base_state((1, 1, 0, 0)) + others(range(2, 9)))
    zebra.apply(path_set(9, nexthops(), (2, 1, 0, 0)), route(FAR[4], 9))
    zebra.apply(path_set(1, nexthops(), (1, 1, 1, 0)))
    assert set(switch.send(100).values()) == {KERNEL_UPLINK}
    assert "left to the kernel" in zebra.group(9).shortfall


def test_identical_groups_share_to_make_room(switch):
    twin = path_set(2, nexthops(), (5, 5, 5, 5))
    zebra = switch.start(*EIGHT_GROUPS, state=[*base_state(), twin, *others(range(3, 9))])
    zebra.apply(route(FAR[6], 2))
    before = switch.send(300), switch.send(300, family=6)

    zebra.apply(path_set(9, nexthops(), (0, 1, 1, 0)), route("10.2.9.0/24", 9))
    wait_for(lambda: not zebra.status().problems, "a table for the ninth")
    assert zebra.status().borrowing_groups == 1
    assert set(switch.send(100, destination="10.2.9.1").values()) == {2, 3}
    assert (switch.send(300), switch.send(300, family=6)) == before

    zebra.apply(gone(1), removal(route(FAR[4])))
    wait_for(lambda: not zebra.status().borrowing_groups, "the other twin to have a table")
    assert set(switch.send(300, family=6).values()) == {1, 2, 3, 4}


def test_a_failed_replace_leaves_the_old_group(switch):
    zebra = switch.start(*EIGHT_GROUPS, state=base_state() + others(range(2, 9)))
    zebra.apply(gone(8), path_set(1, nexthops((1, 2, 4)), (1, 1, 1)))
    zebra.apply(*others([8]))
    wait_for(lambda: zebra.status().groups.used == 8, "a full table")
    before = switch.send(300)

    zebra.apply(path_set(1, nexthops((1, 2, 3)), (1, 1, 1)))
    after = switch.send(300)
    assert set(after.values()) == {1, 2}
    assert all(after[flow] == uplink for flow, uplink in before.items() if uplink != 4)
    assert "no room to replace" in zebra.status().problems[0]

    zebra.apply(gone(8))
    wait_for(lambda: set(switch.send(300).values()) == {1, 2, 3}, "the new group")
    assert not zebra.status().problems


def test_a_busy_table_shrinks_and_grows_without_moving_a_flow(switch):
    zebra = switch.start("--max-entries", "1024", state=base_state((1, 2, 2, 3)))
    before = switch.send(1000)
    assert zebra.group(1).size == 256

    crowd = [path_set(n, nexthops(), (1009, 1543, 2311, 100 * n)) for n in range(2, 100)]
    zebra.apply(*crowd)
    wait_for(lambda: zebra.status().groups.used == 99, "a table for each")
    assert zebra.group(1).size < 256 and zebra.status().entries.used <= 1024
    assert switch.send(1000) == before

    zebra.apply(*map(removal, crowd))
    wait_for(lambda: zebra.group(1).size == 256, "the table to grow")
    assert switch.send(1000) == before


def test_groups_entries_and_memory_return_to_where_they_began(switch):
    def use():
        status = zebra.status()
        return status.groups.used, status.entries.used, status.borrowing_groups

    def heap_kib():
        lines = pathlib.Path(f"/proc/{switch.process.pid}/status").read_text()
        return int(lines.split("RssAnon:")[1].split()[0])

    def churn(rounds):
        for n in range(1, rounds + 1):
            zebra.apply(path_set(2, nexthops(), (n, 1, 2, 3)), gone(2),
                        path_set(2, nexthops(), (3, 2, 1, n)), *others([3, 4]))
            zebra.apply(gone(2), gone(3), gone(4))

    zebra = switch.start("--profile", "spectrum2", "--max-groups", "3")
    began = use()
    churn(100)
    warm_kib = heap_kib()
    churn(1000)
    assert use() == began
    assert heap_kib() - warm_kib < 128
    assert set(switch.send(100).values()) == {1, 2, 3, 4}


def test_the_size_that_the_asic_gives_is_used(switch):
    zebra = switch.start("--max-entries", "4096", "--group-sizes", "128,128,128", "--buckets", "12",
                         state=base_state((1, 3, 4, 8)))
    assert zebra.buckets(1) == [8, 24, 32, 64]
    assert zebra.status().entries.used == 128
    assert counts(switch.send(3200)) == pytest.approx([200, 600, 800, 1600], abs=80)


@pytest.mark.parametrize("options, words", [
    ("--profile trident", "tomahawk4"), ("--group-sizes 1,2,4", "--max-entries"),
    ("--max-entries 9 --group-sizes 8,4,16", "from 8"),
    ("--max-entries 9 --group-sizes 8", "from 8")])
def test_bad_limits_are_refused(switch, options, words):
    switch.process = switch.launch(*options.split(), stderr=subprocess.PIPE, text=True)
    assert words in switch.process.communicate(timeout=10)[1]
    assert switch.process.returncode == 2
