# SPDX-License-Identifier: GPL-2.0-or-later
"""A colour loses its way to the far leaf.

  host1 -- leaf1 -- spine1 (the primary) and spine2 (the backup) -- leaf2 -- host2
"""

from bench.common.failover import primary_and_backup
from topotests.harness.expect import expect_equal, expect_split, path_values


def describe_fabric():
    return primary_and_backup(colored=True)


def test_a_far_failure_reaches_the_backup_with_no_help_from_bgp(net):
    expect_split(net, "leaf1", {"spine1": 1}, families=(4,))
    expect_equal(lambda: path_values(net["leaf1"], "10.2.1.0/24", "byChannel")["to-spine1"], True)
    with (net["leaf1"].daemons_paused("bgpd"), net["spine1"].daemons_paused("bgpd"),
          net.link_down("leaf2", "to-spine1")):
        expect_split(net, "leaf1", {"spine2": 1}, families=(4,))
    expect_split(net, "leaf1", {"spine1": 1}, families=(4,))
