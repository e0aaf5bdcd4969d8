# SPDX-License-Identifier: GPL-2.0-or-later
"""The examples that come with the lab. Each opens with its drawing."""

import re

from lab.wait import eventually
from topotests.harness.lab_program import EXAMPLES, lab_in

UPLINKS = [f"swp{n}" for n in range(33, 39)]


def send(lab, source, target):
    """Returns the flows sent and lost, and those of leaf1's uplinks that carried some."""
    before = lab.sent("leaf1")
    counts = re.search(r"([\d,]+) flows, (\d+) lost", lab("send", source, target))
    after = lab.sent("leaf1")
    flows, lost = int(counts[1].replace(",", "")), int(counts[2])
    # BGP and the channel send a few packets a second on every link.
    used = [port for port in UPLINKS if after.get(port, 0) - before.get(port, 0) > flows / 10]
    return flows, lost, used


def expect_uplinks(lab, source, target, wanted):
    def check():
        assert send(lab, source, target)[1:] == (0, wanted)

    eventually(check, 90)


def expect_cut_off(lab, source, target):
    def check():
        flows, lost, used = send(lab, source, target)
        assert (lost, used) == (flows, [])

    eventually(check, 90)


def test_tenants_keep_to_their_uplinks_and_cannot_reach_each_other(tmp_path):
    with lab_in(tmp_path) as lab:
        assert "16 of 16" in lab(str(EXAMPLES / "tenants/tenants.clab.yml"))
        expect_uplinks(lab, "red2", "red3", ["swp34"])
        expect_uplinks(lab, "blue1", "blue3", ["swp35"])
        expect_cut_off(lab, "red2", "blue3")
        refused = lab.attempt("tcp", "red1", "blue1", "--background")
        assert refused.returncode == 1 and "red1 to blue1: unable to connect" in refused.stdout

        lab("fail", "leaf1", "swp34")
        expect_uplinks(lab, "red2", "red3", ["swp33", "swp35", "swp36"])


def test_the_first_job_has_the_black_spines_to_itself(tmp_path):
    with lab_in(tmp_path) as lab:
        assert "24 of 24" in lab(str(EXAMPLES / "colors/colors.clab.yml"))
        expect_uplinks(lab, "job1a", "job1b", UPLINKS[:3])
        # iperf3 has only one try to connect.
        expect_uplinks(lab, "job7a", "job7b", UPLINKS[3:])

        before = lab.sent("leaf1", "bytes")
        lab("tcp", *(f"job{job}{side}" for job in range(2, 8) for side in "ab"), "--background")

        def check():
            sent = {port: n - before[port] for port, n in lab.sent("leaf1", "bytes").items()}
            black, gray = (sum(map(sent.get, ports)) for ports in (UPLINKS[:3], UPLINKS[3:]))
            # Any one of the 24 streams would be more than this.
            assert gray > 3_000_000 and black < gray / 50

        eventually(check, 90)
        lab("stop")

        for port in UPLINKS[3:]:
            lab("fail", "leaf1", port)
        expect_cut_off(lab, "job7a", "job7b")
