# SPDX-License-Identifier: GPL-2.0-or-later
"""weftctl on a fabric in which things go wrong. tools/lab/incidents.py describes it."""

import re

import pytest

from lab.agent import METRICS_PORT, http_get
from lab.incidents import HOSTS, JOB, running_scene
from lab.wait import eventually, wait_until
from topotests.harness.expect import expect_equal
from topotests.harness.slurm import running_slurm


@pytest.fixture(scope="module")
def scene():
    with running_scene("kernel") as made:
        yield made


@pytest.fixture
def station(scene):
    scene.station.ask("job", "add", JOB, *HOSTS, *scene.hosts_option())
    scene.wait_until_healthy()
    return scene.station


def problems(station, *options):
    return {(each["switch"], each["code"], each["port"])
            for each in station.ask("check", *options)["findings"] if each["severity"] == "problem"}


def test_a_healthy_job_is_shown_whole_and_nothing_is_blamed(scene, station):
    def check():
        job = station.ask("job", JOB)
        assert [(host["name"], host["leaf"]) for host in job["hosts"]] == [
            (host, host.split("-")[0]) for host in HOSTS]
        assert len({(flow["switch"], flow["port"]) for flow in job["flows"]}) == len(HOSTS)
        assert len(job["links"]) == 2 * len(HOSTS)

        shown = station.weftctl("job", JOB)
        assert shown.returncode == 0
        assert shown.stdout.endswith("\nJob 42 is held back by nothing in the fabric.\n")
        assert station.weftctl("check").returncode == 0

    eventually(check)


def test_slurm_takes_the_topology_and_its_jobs_come_and_go(scene, station):
    def jobs():
        return {each["id"]: each for each in station.ask("job")["jobs"] if each["id"] != JOB}

    name = "<b>it's \"$(reboot)\"; --priority=7"
    topology = station.weftctl("topology", "--slurm", *scene.hosts_option(), *HOSTS)
    assert topology.returncode == 0
    with running_slurm(station, HOSTS, topology.stdout, ["leaf1-n0", "leaf2-n1"]) as slurm:
        shown = slurm.run("scontrol", "show", "topology")
        assert re.search(r"SwitchName=leaf2 Level=0 .*Nodes=leaf2-n(0,leaf2-n1,leaf2-n2|\[0-2\])\s",
                         shown)
        assert re.search(r"SwitchName=weft-pod1 Level=1 .*Switches=leaf(1,leaf2,leaf3|\[1-3\])",
                         shown)
        with slurm.job("--nodes=2", "--partition=urgent", f"--job-name={name}"):
            wait_until("the job to appear", jobs)
            [(number, job)] = jobs().items()
            assert (job["name"], job["user"], job["priority"]) == (name, "root", 2)
            hosts = station.ask("job", number)["hosts"]
            assert {host["name"]: host["leaf"] for host in hosts} == {
                "leaf1-n0": "leaf1", "leaf2-n1": "leaf2"}

            # As if a controller had missed this prolog, and another job's epilog.
            station.ask("job", "remove", number)
            station.ask("job", "add", "999", "10.1.1.2")
            slurm.run("weft-slurm", "--sync")
            assert {each: job["priority"] for each, job in jobs().items()} == {number: 2}
        wait_until("the job to disappear", lambda: not jobs())


@pytest.mark.parametrize("incident", ["a slow host", "a rival job", "a lost downlink"])
def test_the_cause_is_named(scene, station, incident):
    with scene.incidents[incident]() as culprit:
        eventually(lambda: scene.check_blames(culprit))
        expect_equal(lambda: station.weftctl("job", JOB).returncode, 1)


def test_a_miscabled_uplink_is_named_by_the_job_the_switches_and_the_plan(scene, station):
    def check():
        found = problems(station, "--topology", str(plan))
        miscabled = {(name, port) for name, code, port in found if code == "miscabled"}
        assert len(miscabled) == 2
        assert miscabled == {(name, port) for name, code, port in found if code == "wrong-cable"}
        for name, port in miscabled:
            assert f'weft_check_findings{{severity="problem",code="miscabled",port="{port}"}} 1' \
                in http_get(scene.network[name], METRICS_PORT, "/metrics")
            assert f"{port} is miscabled" in str(scene.network[name].show("fabric check"))

    plan = station.folder / "plan.dot"
    plan.write_text(station.weftctl("topology", "--dot").stdout)
    expect_equal(lambda: problems(station, "--topology", str(plan)), set())
    with scene.miscabled_uplink() as culprit:
        eventually(lambda: scene.check_blames(culprit))
        eventually(check)


def test_a_lossy_link_is_named_and_on_record_after_a_restart(scene, station):
    def on_record():
        return [(each["time"], each["switch"], each["what"])
                for each in station.ask("events", "--since", "10m")["events"]
                if "los" in each["what"]]

    with scene.lossy_link() as culprit:
        eventually(lambda: scene.check_blames(culprit))
        wait_until("the event", on_record)
    before = on_record()
    for name in scene.network.fabric.switches:
        station.kill(name)
    station.ask("job", "add", JOB, "--name=saved")
    station.kill("controller1")
    station.start_controller()
    assert set(before) <= set(eventually(on_record))
    assert station.ask("job", JOB)["name"] == "saved"
