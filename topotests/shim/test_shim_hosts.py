# SPDX-License-Identifier: GPL-2.0-or-later
"""Hosts learnt from ARP and ND. shim_switch.py draws the topology."""

import ipaddress

import pytest

from shim_client import pb, prefix, settings
from shim_switch import ifindex, wait_for


def watch(*subnets, limit=100, probe_s=3600):
    return settings(hosts=pb.HostWatch(limit_per_port=limit, probe_s=probe_s, subnets=[
        pb.HostSubnet(ifindex=ifindex(0), prefix=prefix(subnet)) for subnet in subnets]))


def hosts(zebra):
    """The addresses and the number refused on p0, as bgpd would have them by now."""
    known = {}
    for report in zebra.reported("hosts"):
        known = ({} if report.complete else known) | {each.ifindex: each for each in report.ports}
    assert set(known) <= {ifindex(0)}
    state = known.get(ifindex(0), pb.PortHosts())
    return {str(ipaddress.ip_address(each)) for each in state.addresses}, state.refused


def expect(zebra, addresses, refused=0):
    wait_for(lambda: hosts(zebra) == (set(addresses), refused), f"hosts {addresses}", 20)


def add(switch, *addresses, state="stale"):
    switch.inside.run("\n".join(
        f"ip neighbor replace {each} dev p0 lladdr 02:00:00:00:02:00 nud {state}"
        for each in addresses))


def test_only_live_neighbors_in_the_ports_subnets_are_hosts(switch):
    add(switch, "10.0.0.7", "2001:db8::7", "10.9.0.7", "fe80::7", "169.254.0.7")
    zebra = switch.start()
    zebra.apply(watch("10.0.0.0/16", "169.254.0.0/16", "::/0"))
    expect(zebra, ["10.0.0.7", "2001:db8::7"])

    add(switch, "10.0.0.8", state="permanent")
    switch.inside.run("ip neighbor del 10.0.0.7 dev p0")
    expect(zebra, ["10.0.0.8", "2001:db8::7"])
    zebra.apply(watch("10.0.0.0/16"))
    expect(zebra, ["10.0.0.8"])

    switch.set_link(0, "down")
    expect(zebra, [])
    switch.set_link(0, "up")
    expect(zebra, ["10.0.0.8"])

    assert "well-formed" in zebra.attempt(settings(hosts=pb.HostWatch(subnets=[{}])))[0]
    zebra.apply(settings())
    expect(zebra, [])


@pytest.mark.parametrize("address, subnet", [("10.0.0.7", "10.0.0.0/24"),
                                             ("2001:db8::7", "2001:db8::/64")])
def test_a_quiet_host_is_probed_withdrawn_and_found_again(switch, address, subnet):
    family = "ipv6" if ":" in address else "ipv4"
    on_host = f"{address}/{subnet.split('/')[1]} dev w0"
    switch.inside.run("ip address add 2001:db8::1/64 dev p0;"
                      f"sysctl -qw net.{family}.neigh.p0.retrans_time_ms=300")
    switch.outside.run(f"ip address add {on_host}")
    add(switch, address)
    zebra = switch.start()
    zebra.apply(watch(subnet, probe_s=1))
    expect(zebra, [address])
    wait_for(lambda: "REACHABLE" in switch.inside.run(f"ip neighbor show {address}"), "a probe")
    assert all(report.ports[0].addresses for report in zebra.reported("hosts"))

    switch.outside.run(f"ip address del {on_host}")
    expect(zebra, [])
    switch.outside.run(f"ip address add {on_host}")
    expect(zebra, [address])


def test_a_port_keeps_its_hosts_and_refuses_those_over_the_limit(switch):
    first = ["10.0.0.201", "10.0.0.202", "10.0.0.203"]
    zebra = switch.start()
    zebra.apply(watch("10.0.0.0/24", limit=3))
    add(switch, *first)
    expect(zebra, first)
    add(switch, *(f"10.0.0.{n}" for n in range(10, 50)))
    expect(zebra, first, refused=40)

    zebra.apply(watch("10.0.0.0/24", "10.1.0.0/24", limit=3))
    switch.inside.run("ip neighbor del 10.0.0.201 dev p0")
    expect(zebra, ["10.0.0.10", *first[1:]], refused=39)
    zebra.apply(watch("10.0.0.0/24", limit=2))
    expect(zebra, first[1:], refused=40)

    zebra = switch.connect()
    expect(zebra, first[1:], refused=40)


def test_a_host_that_changes_bridge_member_does_not_wait_for_a_complete_report(switch):
    def reports():
        return [(report.complete, bool(each.addresses))
                for report in zebra.reported("hosts") for each in report.ports]

    def move_to(member, is_listed):
        switch.inside.run(f"bridge fdb replace {mac} dev {member} master static")
        wait_for(lambda: reports() and reports()[-1][1] == is_listed, f"the move to {member}", 20)

    def is_back_at_once():
        move_to("dead", False)
        before = len(reports())
        move_to("live", True)
        return (False, True) in reports()[before:]

    mac = "02:00:00:00:09:09"
    switch.inside.run(f"""
        ip link add br0 index 90 up type bridge
        ip link add name live up master br0 type veth peer name far-live
        ip link add name dead up master br0 type veth peer name far-dead
        ip link set dev far-live up
        ip neighbor add 10.0.9.7 dev br0 lladdr {mac}""")
    zebra = switch.start()
    zebra.apply(settings(hosts=pb.HostWatch(subnets=[
        pb.HostSubnet(ifindex=90, prefix=prefix("10.0.9.0/24"))])))
    # A complete report may happen to come first.
    wait_for(is_back_at_once, "a report of the change alone", 40)
