# SPDX-License-Identifier: GPL-2.0-or-later
"""A tenant that is tied to a real VRF.

  host11 (blue) ---------------+
                               leaf1 --- spine3 (plain FRR) --- leaf2 --- host21 (red)
  host12 (red, in VRF rouge) --+
"""

import pytest

from lab.node import BACKEND
from lab.runner import running
from lab.wait import eventually
from topotests.harness.abilities import lacks
from topotests.harness.expect import expect_equal, forwarded_by_kernel
from topotests.harness.uml import kernel_has
from topotests.static.tenant_fabric import (
    address_of,
    assert_kept_apart,
    check_exits,
    expect_exits,
    introduce_hosts,
    kernel_rules,
    table_of,
    tenant_fabric,
)

VRF = "vrf table 10"
pytestmark = pytest.mark.needs_link_type(VRF)

if BACKEND == "kernel" and not kernel_has(VRF):
    pytest.skip(
        "this kernel has no VRF device, and user-mode Linux has no nftables for IP",
        allow_module_level=True,
    )


@pytest.fixture
def net(tmp_path):
    """By the lab's runner: under user-mode Linux, FRR's harness takes minutes to make the nodes."""
    fabric = tenant_fabric({"leaf1": ("blue", "red"), "leaf2": ("red",)}, ("spine3",))
    fabric.switches["leaf1"].bgp_lines.append("bgp fabric tenant red vrf rouge")
    with running(fabric, tmp_path) as network:
        yield network


def check_shim_forwards(net):
    before = forwarded_by_kernel(net["leaf1"])
    check_exits(net, "host12", "host21", ["spine3"])
    if not lacks("own_pipeline"):
        assert forwarded_by_kernel(net["leaf1"]) - before < 20


def expect_service(net, table):
    leaf = net["leaf1"]

    def tables_of_red():
        rules = [rule.split() for rule in kernel_rules(leaf) if rule.startswith(("2000:", "2003:"))]
        return sorted(rule[rule.index("lookup") + 1] for rule in rules
                      if {"10.1.0.0/16", "2001:db8:1::/48"} & set(rule))

    expect_equal(tables_of_red, [str(table)] * 4)
    eventually(lambda: check_shim_forwards(net))
    expect_exits(net, "host21", "host12", ["spine3"])
    assert_kept_apart(net, ("host11", "host12"), ("host11", "host21"), ("host12", "host11"))


def check_vrf_routes(net):
    for ip, family, length in (("ip", 4, 32), ("ipv6", 6, 128)):
        routes = net["leaf1"].show(f"{ip} route vrf rouge")
        installed = {prefix for prefix, (route, *_) in routes.items() if route.get("installed")}
        hosts = {f"{address_of(net, host, family)}/{length}" for host in ("host12", "host21")}
        assert installed == hosts | {net.fabric.subnet("host12", family)}


def test_service_follows_a_vrf_that_is_deleted_and_made_again(net):
    leaf = net["leaf1"]
    introduce_hosts(net)
    own_table = table_of(leaf, "red")
    assert "VRF rouge of tenant red does not exist" in leaf.show("fabric check")["warnings"]
    expect_service(net, own_table)

    for table in (10, 10, 11):
        leaf.ip(f"link add name rouge up type vrf table {table}")
        expect_service(net, table)
        eventually(lambda: check_vrf_routes(net))
        leaf.ip("link del dev rouge")
        expect_service(net, own_table)
        assert f" table {table} " not in leaf.run("ip", "route", "show", "table", "all")
