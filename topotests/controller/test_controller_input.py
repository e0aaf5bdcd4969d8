# SPDX-License-Identifier: GPL-2.0-or-later
"""What the controller and its NATS server refuse."""

import base64
import shutil
import signal
import subprocess

import pytest

from lab.nats_client import NatsClient, Refused
from lab.simulated import SimulatedFabric, pb
from lab.station import NATS_PORT, PAGE_PORTS, connect, http_get, station_on
from lab.wait import eventually, wait_until

PAGE = PAGE_PORTS["controller1"]


@pytest.fixture(scope="module")
def station(lone_node):
    with station_on(lone_node, ["leaf1", "leaf2", "spine1", "retired"]) as made:
        # Reports must not age out in the middle of a test.
        made.start_controller("controller1", "--lease=60")
        made.wait_until_active(0)
        yield made
        assert made.stop("controller1") == 0


@pytest.fixture
def fabric():
    return SimulatedFabric(leaves=2, spines=1)


def client(station, name):
    return NatsClient(station, station.folder / "switch" / name)


def outcome_of(station, name, payload):
    def counts():
        return station.state()["messages"]["reports"]

    before = counts()
    sender = client(station, name)
    sender.publish(f"weft.telemetry.{name}", payload)
    sender.flush()
    wait_until("the message to be counted", lambda: counts() != before)
    [outcome] = [key for key, count in counts().items() if count != before[key]]
    return outcome


def test_both_listen_only_on_loopback_and_the_controller_is_not_root(station):
    sockets = [line.split()[3] for line in station.node.run("ss", "-Hltn").splitlines()]
    assert sorted(sockets) == [f"127.0.0.1:{NATS_PORT}", f"[::ffff:127.0.0.1]:{PAGE}"]
    with open(f"/proc/{station.processes['controller1'].pid}/status") as status:
        fields = dict(line.split()[:2] for line in status if line.startswith(("Uid", "CapPrm")))
    assert int(fields["Uid:"]) != 0 and int(fields["CapPrm:"], 16) == 0


def test_a_client_without_credentials_is_turned_away(station, tmp_path):
    for command in (["init"], ["switch", "leaf1"]):
        subprocess.run(["weft-credentials", tmp_path, *command], check=True)
    for credentials in (None, tmp_path / "switch/leaf1", station.folder / "server/nats1"):
        with pytest.raises(Refused):
            NatsClient(station, credentials)
    with connect(station.node, station.address, NATS_PORT) as plain:
        plain.sendall(b'CONNECT {"user": "nobody"}\r\nSUB > 1\r\nPING\r\n')
        assert b"PONG" not in plain.makefile("rb").read()


def test_a_revoked_certificate_stays_out_when_its_name_is_used_again(station, tmp_path):
    old = shutil.copytree(station.folder / "switch/retired", tmp_path / "old")
    connected = NatsClient(station, old)
    station.credentials("revoke", "retired")
    station.credentials("switch", "retired")
    station.processes["nats1"].send_signal(signal.SIGHUP)
    with pytest.raises(Refused):
        wait_until("the server to drop it", connected.flush)
    with pytest.raises(Refused):
        NatsClient(station, old)
    client(station, "retired").flush()


@pytest.mark.parametrize("action, subject", [
    ("publish", "weft.telemetry.leaf2"),
    ("publish", "weft.decisions.leaf2"),
    ("publish", "weft.decisions.leaf1"),
    ("publish", "weft.controllers.leaf1"),
    ("publish", "weft.controllers.@.leaf1"),
    ("publish", "weft.controllers.@.operator1"),
    ("subscribe", "weft.decisions.@.operator1"),
    ("subscribe", "weft.decisions.leaf2"),
    ("subscribe", "weft.telemetry.>"),
    ("subscribe", ">"),
])
def test_a_switch_has_only_its_own_two_subjects(station, action, subject):
    leaf1 = client(station, "leaf1")
    with pytest.raises(Refused, match="Permissions Violation"):
        leaf1.publish(subject, b"") if action == "publish" else leaf1.subscribe(subject)
        leaf1.flush()


def test_repeated_and_stale_reports_are_counted_and_dropped(station, fabric):
    leaf = fabric["leaf1"]
    leaf.report.links[0].port = "old"
    old = leaf.stamped()
    leaf.report.links[0].port = "new"
    new = leaf.stamped()
    outcomes = [outcome_of(station, "leaf1", report) for report in (new, new, old)]
    assert outcomes == ["accepted", "repeated", "stale"]
    assert station.state()["switches"][0]["links"][0]["port"] == "new"


@pytest.mark.parametrize("addition, outcome", [
    (b"\xff" * 20, "malformed"),
    (pb.Telemetry(flows=[pb.Flow(link=1, destination=pb.Destination())]), "malformed"),
    (pb.Telemetry(flows=[pb.Flow()]), "malformed"),
    *((pb.Telemetry(flows=[pb.Flow(destination=pb.Destination(), **{field: value})]), "malformed")
      for field, value in [("protocol", 256), ("dest_port", 65536), ("dest_qp", 2**24),
                           ("sender_bytes_per_s", 2**63)]),
    (pb.Telemetry(prefixes=[pb.Prefix(address=bytes(4), length=33)]), "malformed"),
    (pb.Telemetry(classes=[pb.Class(id=1), pb.Class(id=1)]), "malformed"),
    (pb.Telemetry(links=[pb.Link(ifindex=2, speed_bytes_per_s=2**63)]), "malformed"),
    (pb.Telemetry(links=[pb.Link(ifindex=2, port="x" * 256)]), "malformed"),
    (pb.Telemetry(links=[pb.Link(ifindex=2)] * 512), "oversized"),
    (pb.Telemetry(flows=[pb.Flow()] * 200_000), "oversized"),
    (bytes(600_000), "oversized"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_reports_are_counted_and_dropped(station, fabric, addition, outcome):
    extra = addition if isinstance(addition, bytes) else addition.SerializeToString()
    assert outcome_of(station, "leaf1", fabric["leaf1"].stamped() + extra) == outcome
    count = station.state()["messages"]["reports"][outcome]
    metrics = http_get(station.node, PAGE, "/metrics")[1]
    assert f'weft_controller_reports_total{{outcome="{outcome}"}} {count}\n' in metrics


def test_a_name_cannot_write_a_line_of_the_log(station, fabric):
    fabric.paint("spine1", 1, "black\nweft-controller: now a standby\x1b[2J")
    leaf = fabric["leaf1"]
    leaf.report.colors.add(number=2, name="gray")
    fabric.add_tenant(leaf, fabric["leaf2"], 2, 0.1)
    assert outcome_of(station, "leaf1", leaf.stamped()) == "accepted"
    log = station.node.logs / "controller1.log"
    wait_until("the move", lambda: "goes from gray" in log.read_text())
    assert "to black?weft-controller: now a standby?[2J: gray had no path\n" in log.read_text()


def test_the_page_is_read_only_and_answers_only_to_local_names(station):
    assert http_get(station.node, PAGE, "/")[0] == 200
    assert http_get(station.node, PAGE, "/state.json", method="POST")[0] == 501
    assert http_get(station.node, PAGE, "/../page.js")[0] == 404
    assert http_get(station.node, PAGE, "/state.json", {"Host": "example.com"})[0] == 403


def test_with_a_password_nothing_is_served_without_it(station, tmp_path):
    def get(path, login):
        headers = {"Authorization": f"Basic {base64.b64encode(login).decode()}"} if login else {}
        return http_get(station.node, PAGE_PORTS["controller2"], path, headers)[0]

    (tmp_path / "password").write_text("open sesame\n")
    station.start_controller("controller2", f"--password-file={tmp_path}/password")
    eventually(lambda: get("/", None))
    for path in ("/", "/state.json", "/metrics"):
        logins = (None, b"weft:open", b"weft:open sesame")
        assert [get(path, login) for login in logins] == [401, 401, 200]
    assert station.stop("controller2") == 0


def test_a_server_is_trusted_only_under_its_own_name(station):
    station.start_controller("controller2", "--nats=localhost")
    wait_until("a refusal", lambda: "SSL" in station.state("controller2")["controller"]["nats"])
    assert not station.state("controller2")["controller"]["connected"]
    assert station.stop("controller2") == 0


@pytest.mark.parametrize("option, status, message", [
    ("--help", 0, "--dry-run"),
    ("--version", 0, "weft-controller (Weft"),
    ("--listen=0.0.0.0", 1, "needs --password-file"),
    ("--listen=nowhere", 2, "--listen takes"),
    ("--nats=nats://127.0.0.1", 2, "--nats takes"),
    ("--management-vrf=", 2, "--management-vrf takes"),
    ("--lease=1", 2, "--lease takes from 4 to 60"),
    ("--takeover=9", 2, "longer than --takeover"),
    ("--credentials=/nonexistent", 1, "cannot read /nonexistent/ca.pem"),
])
def test_options(station, option, status, message):
    options = station.client_options("controller", "controller2")
    result = station.node.attempt("weft-controller", *options, option)
    assert result.returncode == status and message in result.stdout


def test_a_lease_may_be_just_long_enough_for_a_takeover(station):
    result = station.node.attempt("weft-controller", "--lease=4.02", "--takeover=1.52",
                                  "--credentials=/nonexistent")
    assert result.returncode == 1 and "cannot read" in result.stdout
