# SPDX-License-Identifier: GPL-2.0-or-later
"""The SONiC back end against a real Redis, when things are missing, refused or restarted."""

import json
import re
import subprocess

import pytest

from backend_rig import flow, group, paths, state
from lab.wait import eventually
from shim_client import pb, route, rules, settings
from shim_switch import FAR, ifindex
from topotests.harness.expect import expect_equal
from topotests.harness.sonic.switch import set_up_commands

PINNED = rules(ports=[pb.PortClass(ifindex=ifindex(0), class_id=1)])
SPEED = 50_000_000_000
SENSING = settings(sensing=pb.Sensing(half_life_ms=300))


@pytest.fixture
def backend():
    return "sonic"


def start_pinned(rig, *options):
    return rig.start(*options, state=[*state(group(1, 1, standby=0), speed=SPEED), PINNED])


def test_a_bad_database_file_is_named_and_forwarding_goes_on(rig):
    databases = rig.sonic.databases
    good = databases.config_file.read_text()
    databases.config_file.unlink()
    start_pinned(rig)
    rig.expect_problem("database_config.json: No such file")
    rig.expect_exits({flow(): 4})

    no_state = databases.description()
    del no_state["DATABASES"]["STATE_DB"]
    for text, reason in [
        (good[:-9], "is not valid JSON"),
        (json.dumps(no_state), "STATE_DB needs an entry in DATABASES"),
        (good.replace('"id": 2', '"id": "two"'), "COUNTERS_DB needs an id"),
        (good.replace("redis.sock", "other.sock"), "other.sock: No such file"),
    ]:
        databases.config_file.write_text(text)
        rig.expect_problem(reason)
    databases.config_file.write_text(good)
    rig.expect_exits({flow(): 1})
    rig.expect_no_problem()


def test_an_unknown_option_is_refused(rig):
    process = rig.launch("--backend-option", "max-acl-entries=many", stderr=subprocess.PIPE)
    assert b'not "max-acl-entries=many"' in process.communicate(timeout=30)[1]
    assert process.returncode == 1


def test_a_restart_of_redis_is_survived_with_the_changes_made_meanwhile(rig):
    zebra = start_pinned(rig)
    rig.expect_exits({flow(): 1})
    rig.sonic.stop()
    rig.expect_problem("cannot use")
    zebra.apply(paths(group(1, 2)))
    rig.sonic.start()
    rig.play_fpmsyncd()
    rig.expect_exits({flow(): 2})
    rig.expect_no_problem()
    expect_equal(lambda: rig.sonic.databases.state.hget("WEFT_GROUP_TABLE|1|1", "ifname"), "p2")


def test_a_refused_entry_is_named_and_tried_again(rig):
    rig.sonic.orchagent.acl.refuses = lambda entry: entry["PRIORITY"] == "1"
    start_pinned(rig)
    rig.expect_problem("Inactive")
    rig.expect_exits({flow(): 4})
    rig.sonic.orchagent.acl.refuses = lambda entry: False
    rig.expect_exits({flow(): 1})
    rig.expect_no_problem()


def test_entries_grow_with_exceptions_and_not_with_prefixes(rig):
    def steering():
        return [entry.get("DST_IP") for entry in list(rig.sonic.asic.entries.values())
                if entry["IP_TYPE"] == "IPV4ANY" and "REDIRECT_ACTION" in entry]

    def apart(count):
        return [route(f"10.2.{n}.0/24", 2) for n in range(count)]

    zebra = start_pinned(rig, "--backend-option", "max-acl-entries=8")
    zebra.apply(*(route(f"10.100.{n}.0/24", 1) for n in range(200)))
    expect_equal(steering, [None])
    zebra.apply(paths(group(1, 2), set_id=2), *apart(5))
    rig.expect_exits({flow(): 2, flow(destination="10.2.5.1"): 1})

    zebra.apply(*apart(6))
    rig.expect_problem("they need 9 ACL entries, and max-acl-entries is 8")
    rig.expect_exits({flow(): 4, flow(destination="10.2.9.1"): 4, flow(6): 1})


def test_a_port_to_another_switch_steers_only_what_has_a_route(rig):
    zebra = start_pinned(rig)
    zebra.apply(rules(ports=[pb.PortClass(ifindex=ifindex(4), class_id=1)]))

    def steered():
        return {each.get("DST_IP") or each.get("DST_IPV6")
                for each in list(rig.sonic.asic.entries.values()) if "REDIRECT_ACTION" in each}

    expect_equal(steered, set(FAR.values()))


def test_counters_give_a_steady_load_and_their_absence_is_named(rig):
    def load():
        return next(each for each in zebra.status().ports if each.ifindex == ifindex(2))

    def check_load():
        assert load().load.utilization_percent == pytest.approx(60, abs=5)
        assert load().load.queue_bytes == pytest.approx(40_000, rel=0.05)
        assert int(databases.state.hget("WEFT_PORT_TABLE|p2", "congestion_permille") or 0) > 0

    databases = rig.sonic.databases
    rig.sonic.syncd.extra_bytes_per_s["p2"] = 0.6 * SPEED
    rig.sonic.syncd.queue_bytes["p2"] = 40_000
    zebra = start_pinned(rig)
    zebra.apply(SENSING)
    eventually(check_load)

    databases.config.hset("FLEX_COUNTER_TABLE|PORT", "FLEX_COUNTER_STATUS", "disable")
    rig.expect_problem("FLEX_COUNTER_TABLE|PORT is disabled")
    databases.counters.hdel("COUNTERS_PORT_NAME_MAP", "p2")
    databases.config.hset("FLEX_COUNTER_TABLE|PORT", "FLEX_COUNTER_STATUS", "enable")
    rig.expect_problem("p2 is not sensed: COUNTERS_DB has no entry in COUNTERS_PORT_NAME_MAP")
    expect_equal(lambda: load().HasField("load"), False)
    rig.expect_exits({flow(): 1})


def test_marks_and_pauses_are_sensed(rig):
    def check():
        load = next(each for each in zebra.status().ports if each.ifindex == ifindex(2)).load
        assert load.marked_percent == pytest.approx(20, abs=5)
        assert load.paused_percent == pytest.approx(30, abs=10)

    syncd = rig.sonic.syncd
    syncd.extra_bytes_per_s["p2"], syncd.marked["p2"], syncd.paused["p2"] = SPEED / 2, 0.2, 0.3
    zebra = start_pinned(rig)
    zebra.apply(SENSING)
    eventually(check)


def test_check_names_the_manuals_commands_until_they_have_been_run(rig):
    def named():
        status = zebra.status()
        return {command for each in (*status.problems, *status.warnings)
                for command in re.findall(r'"([^"]+)"', each)}

    def run_what_is_named():
        commands = named()
        rig.sonic.configure(*commands)
        run.update(commands)
        assert run == set(set_up_commands(["p1", "p4"])) and not commands

    rig.sonic.stop()
    rig.sonic.start(stock=True)
    rig.play_fpmsyncd()
    zebra, run = start_pinned(rig), set()
    zebra.apply(settings(sensing=pb.Sensing(), placement=pb.Placement()))
    eventually(run_what_is_named)
    rig.expect_exits({flow(): 1})
    rig.expect_no_problem()


def test_weights_that_do_not_reach_appl_db_are_reported(rig):
    rig.start(state=state(weights=(0, 0, 1, 3)))
    rig.expect_problem("APPL_DB lacks the weights of")
    for prefix in FAR.values():
        rig.sonic.databases.appl.hset(f"ROUTE_TABLE:{prefix}",
                                      mapping={"ifname": "p4,p3", "weight": "3,1"})
    rig.expect_no_problem()
    rig.sonic.databases.appl_state.flushdb()
    rig.expect_problem("orchagent has not installed")
    rig.play_fpmsyncd()
    rig.sonic.databases.counters.hset("CRM:STATS", "crm_stats_nexthop_group_available", 0)
    rig.expect_problem("no next-hop group is free")


def test_it_removes_what_an_earlier_shim_left_and_nothing_else(rig):
    databases = rig.sonic.databases
    theirs = "ACL_RULE_TABLE:DATAACL:RULE_1"
    for name in (theirs, "ACL_RULE_TABLE:WEFT_V4:RULE_9_OLD"):
        databases.appl.hset(name, "PRIORITY", 9)
    start_pinned(rig)
    rig.expect_exits({flow(): 1})
    expect_equal(lambda: databases.appl.keys("*OLD"), [])
    expect_equal(lambda: databases.state.hget("WEFT_SWITCH_TABLE|global", "routes"), "2")
    assert rig.stop() == 0
    expect_equal(lambda: databases.appl.keys("*ACL*") + databases.state.keys("*WEFT*"), [theirs])
