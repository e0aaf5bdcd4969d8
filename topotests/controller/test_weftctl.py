# SPDX-License-Identifier: GPL-2.0-or-later
"""weftctl's arguments, files and credentials, with two pods of simulated switches."""

import re
import subprocess

import pytest

from lab.simulated import SimulatedFabric
from lab.station import station_on
from lab.wait import eventually, wait_until

# How editors save a file.
FORMS = {
    "plain": lambda text: text.encode(),
    "CRLF and a mark": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "tabs and no last newline": lambda text: text.replace(" ", "\t").rstrip().encode(),
}


@pytest.fixture(scope="module")
def fabric():
    return SimulatedFabric(leaves=2, spines=2, pods=2, supers_per_plane=1)


@pytest.fixture(scope="module")
def station(lone_node, fabric):
    with station_on(lone_node, list(fabric.switches)) as made, fabric.reporting(made):
        made.start_controller("controller1", "--history=20")
        made.wait_until_active(len(fabric.switches))
        yield made


def host(fabric, leaf, number=2):
    return ".".join(map(str, fabric[leaf].address(number)))


@pytest.mark.parametrize("form", FORMS)
def test_slurms_tree_joins_rails_and_spans_pods(station, fabric, tmp_path, form):
    (tmp_path / "hosts").write_bytes(FORMS[form](
        f"# GPUs\n127.0.1.1 b\n\n{host(fabric, 'leaf1')} a.example a\n"
        f"{host(fabric, 'leaf2')} a.example a # its second rail\n{host(fabric, 'leaf2', 3)} b\n"
        f"{host(fabric, 'leaf3')} c\n{host(fabric, 'leaf4')} d\n"))
    result = station.weftctl("topology", "--slurm", f"--hosts={tmp_path}/hosts")
    assert (result.returncode, result.stdout.splitlines()[1:]) == (0, [
        "SwitchName=leaf1 Nodes=a,b", "SwitchName=leaf3 Nodes=c", "SwitchName=leaf4 Nodes=d",
        "SwitchName=weft-pod1 Switches=leaf1", "SwitchName=weft-pod2 Switches=leaf3,leaf4",
        "SwitchName=weft-core Switches=weft-pod1,weft-pod2"])


@pytest.mark.parametrize("form", FORMS)
def test_a_plan_finds_each_kind_of_wrong_cable(station, tmp_path, form):
    def findings(text):
        plan.write_bytes(FORMS[form](text))
        return {(each["switch"], each["port"], each["code"])
                for each in station.ask("check", f"--topology={plan}")["findings"]}

    plan, right = tmp_path / "plan.dot", station.weftctl("topology", "--dot").stdout
    assert findings("// Row 7\n" + right.replace('"leaf1"', '"leaf1.example.net"')) == set()
    assert findings(right.replace('"spine1":"to-leaf1"', '"spine1":"swp9"').replace(
        "}", '"leaf1":"swp50" -- "server1":"eth0"\n}')) == {
        ("leaf1", "to-spine1", "wrong-cable"), ("spine1", "swp9", "missing-cable"),
        ("spine1", "to-leaf1", "unplanned-cable"), ("", "", "unchecked-cables")}


@pytest.mark.parametrize("option, content, words", [
    ("--topology", b'graph G {\n"a":"1" -- \n}', "syntax error in line 3"),
    ("--topology", b"", "no graph"),
    ("--topology", "graph G {}".encode("utf-16"), "UTF-16"),
    ("--hosts", b"10.0.0.1 a\nb 10.0.0.2\n", ":2: a line has an address"),
])
def test_a_bad_file_is_refused_with_its_cause(station, tmp_path, option, content, words):
    (tmp_path / "file").write_bytes(content)
    command = ["check"] if option == "--topology" else ["topology", "--slurm"]
    result = station.weftctl(*command, option, str(tmp_path / "file"))
    assert result.returncode == 2 and words in result.stdout


@pytest.mark.parametrize("line, status", [
    ("", 2), ("frobnicate", 2), ("events --since yesterday", 2), ("check --since 1m", 2),
    ("job add 1 10.0.0.1 --priority 8", 2), ("job add 1 gpu[1-2]", 2), ("job é", 2),
    ("trace 10.0.0.1 ::1", 2), ("trace 10.0.0.1 10.0.0.2 udp 1", 2), ("job nothing", 3),
    ("job add 1", 3),
])
def test_a_wrong_command_gets_a_reason(station, line, status):
    result = station.weftctl(*line.split())
    assert result.returncode == status and result.stdout.startswith("weftctl: ")


def test_a_jobs_texts_stay_text(station, fabric):
    job = "x'); DROP TABLE jobs; --%s%n"
    station.ask("job", "add", job, host(fabric, "leaf1"), "--name=a\n\x1b[2Jb", "--user=<i>")
    shown = station.weftctl("job", "show", job).stdout
    assert f"{job}  a??[2Jb  <i>" in shown and shown.splitlines()[-1].startswith(f"Job {job} is ")
    station.ask("job", "remove", job)
    assert station.ask("job")["jobs"] == []


def test_a_large_job_is_added_whole(station):
    hosts = [f"10.0.{n // 200}.{n % 200 + 1}" for n in range(5000)]
    station.ask("job", "add", "large", *hosts)
    assert station.ask("job", "large")["total_hosts"] == len(hosts)
    station.ask("job", "remove", "large")


def test_history_is_bounded_and_routine_events_push_no_change_out(station, fabric):
    def whats(*options):
        return [each["what"] for each in station.ask("events", *options)["events"]]

    with fabric.lock:
        fabric["leaf2"].report.events.add(time="1", what="drained", age_ms=120_000)
    wait_until("the event", lambda: whats("--switch=leaf2") == ["drained"])
    assert whats("--switch=leaf2", "--since=1m") == []
    for n in range(15):
        station.ask("job", "add", str(n), "10.0.0.1")
        station.ask("job", "remove", str(n))
    wait_until("the oldest to go", lambda: sum("job" in each for each in whats("--moves")) == 20)
    assert "drained" in whats()


def test_a_switch_can_neither_add_a_job_nor_read(station):
    credentials = f"--credentials={station.folder}/switch/leaf1"
    result = station.weftctl(credentials, "job", "add", "1", "10.0.0.1")
    assert result.returncode == 3 and "does not let leaf1 ask" in result.stdout
    as_controller = station.weftctl(f"--credentials={station.folder}/controller/controller2", "job")
    assert (as_controller.returncode, as_controller.stdout) == (0, "No jobs.\n")


def test_others_give_way_to_a_priority_and_return_afterwards(station, fabric):
    def links():
        with fabric.lock:
            return [flow.link for flow in flows]

    with fabric.changing():
        flows = [fabric.add_flow(fabric["leaf1"], fabric["leaf2"], 0, 0.05) for _ in range(3)]
    station.ask("job", "add", "urgent", host(fabric, "leaf1"), "--priority=1")
    wait_until("the others to leave", lambda: links() == [0, 1, 1])
    station.ask("job", "add", "urgent", "--priority=0")
    wait_until("their return", lambda: links() == [0, 0, 0])
    station.ask("job", "remove", "urgent")


def test_a_standby_knows_the_jobs_when_it_takes_over(station):
    station.start_controller("controller2")
    wait_until("the standby", lambda: station.state("controller2")["controller"]["peers"])
    station.ask("job", "add", "kept", "10.0.0.1")
    station.kill("controller1")
    assert eventually(lambda: station.ask("job", "kept"))["id"] == "kept"


def test_completion_offers_every_command_and_option(station):
    script = ('. "$WEFT_PREFIX/share/bash-completion/completions/weftctl"; COMP_WORDS=("$@");'
              'COMP_CWORD=$(($# - 1)); _weftctl; echo "${COMPREPLY[@]}"')

    def offers(*words):
        return set(subprocess.check_output(["bash", "-c", script, "bash", "weftctl", *words],
                                           text=True).split())

    usage = station.weftctl("--help").stdout
    assert offers("") == set(re.findall(r"^  ([a-z]+) ", usage, re.M))
    assert set().union(*(offers(command, "--") for command in offers(""))) == set(
        re.findall(r"^ +(?:-., )?(--\w+)", usage, re.M))
