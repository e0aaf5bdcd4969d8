# SPDX-License-Identifier: GPL-2.0-or-later
"""The ordinary features of FRR that a plan mixes.

Each adds its lines to the plan, and returns the effect that must show with no mode: a function of
the view, which proves that the feature did something.
"""

from lab.fabric import FAMILIES
from topotests.differential import layout, steps
from topotests.differential.layout import LEAVES, SPINES, WITH_MODE, Prefix
from topotests.differential.plan import SHARED, TIED, UNTOUCHED, Clause
from topotests.differential.render import IP, route_map

DEFAULT_ROUTE = {4: "0.0.0.0/0", 6: "::/0"}
# Of the VRF's prefixes, eight may be leaked and eight carried by EVPN.
FIRST_LEAKED, FIRST_TUNNELLED = 0, 8


def some(chance):
    return chance.sample(SHARED, chance.randint(0, 4))


def any_path(switch, prefix, test):
    """prefix is a Prefix, or its text by family."""
    texts = prefix.values() if isinstance(prefix, dict) else map(prefix.text, FAMILIES)
    texts = list(texts)
    return lambda view: all(any(map(test, view.paths(switch, text))) for text in texts)


def leaves_by(prefix, spines):
    """The spines that leaf1's kernel sends the prefix to."""
    return lambda view: all(
        view.next_switches("leaf1", prefix.text(family)) == set(spines) for family in FAMILIES
    )


def senders(view, switch, text):
    return [path["peer"].get("hostname") for path in view.paths(switch, text)]


# Designs: a plan has one.


def ebgp(plan, chance):
    plan.asn = {leaf: 65101 + n for n, leaf in enumerate(LEAVES)} | dict.fromkeys(SPINES, 65010)
    plan.asn["outside"] = 64999
    return any_path("leaf1", UNTOUCHED, lambda path: path["peer"]["type"] == "external")


def separate_spine_ases(plan, chance):
    effect = ebgp(plan, chance)
    plan.asn |= {spine: 4_200_000_011 + n for n, spine in enumerate(SPINES)}
    return effect


def confederation(plan, chance):
    ebgp(plan, chance)
    plan.confederation = 65000
    for switch in WITH_MODE:
        inside = [each for each in plan.neighbors(switch) if each != "outside"]
        others = " ".join(str(asn) for asn in range(65101, 65104)) if switch in SPINES else 65010
        plan.router_lines[switch] += [
            f"bgp confederation identifier {plan.confederation}",
            f"bgp confederation peers {others}",
        ]
        plan.add_to_sessions(switch, inside, "next-hop-self")
    return any_path("leaf1", UNTOUCHED, lambda path: path["peer"]["type"] == "confed-external")


def reflectors(plan, chance):
    plan.asn = dict.fromkeys(WITH_MODE, 65000) | {"outside": 64999}
    plan.add_to_sessions("leaf1", SPINES, "next-hop-self")
    for spine in SPINES:
        plan.router_lines[spine].append("bgp route-reflector allow-outbound-policy")
        plan.add_to_sessions(spine, LEAVES, "route-reflector-client")
        if not plan.keeps_next_hops:
            plan.add_to_sessions(spine, LEAVES, "next-hop-self force")
    return any_path("leaf1", UNTOUCHED, lambda path: "originatorId" in path)


def recursive_next_hops(plan, chance):
    """Reflectors that leave the next hop alone, and advertise their links."""
    plan.keeps_next_hops = True
    for spine in SPINES:
        for family in FAMILIES:
            plan.family_lines[spine, family] += [
                f"network {port.address(family).network}" for port in plan.ports(spine)
            ]
    return reflectors(plan, chance)


# Kinds of session. They are set before the design, which names the sessions.


def unnumbered(plan, chance):
    plan.unnumbered = True
    return any_path("leaf1", UNTOUCHED, lambda path: "interface" in path["peer"])


def listen_ranges(plan, chance):
    plan.listening = True
    return lambda view: all(view.has_dynamic_peers(spine) for spine in SPINES)


def parallel_links(plan, chance):
    plan.parallel = True
    return lambda view: senders(view, "leaf1", UNTOUCHED.text(4)).count("spine1") > 1


# Features


def add_path(plan, chance):
    kind = chance.choice(["addpath-tx-all-paths", "addpath-tx-bestpath-per-AS"])
    for spine in SPINES:
        plan.add_to_sessions(spine, LEAVES, kind)
    return any_path("leaf1", UNTOUCHED, lambda path: path.get("addpathRxId"))


def aggregates(plan, chance):
    inside = Prefix(UNTOUCHED.block, 4)
    if inside not in plan.networks["leaf2"]:
        plan.originate("leaf2", [inside])
    options = chance.choice(["", "summary-only", "as-set", "as-set summary-only"])
    texts = {family: inside.text(family, shorter=2) for family in FAMILIES}
    switches = chance.choice([["leaf2"], SPINES, SPINES, SPINES[:2]])
    for switch in switches:
        for family, text in texts.items():
            plan.family_lines[switch, family].append(f"aggregate-address {text} {options}")
    if chance.random() < 0.1:
        plan.family_lines["spine1", 4].append("aggregate-address 10.0.0.0/24")
    # The manual gives no value for an aggregate.
    plan.unjudged |= {(switch, text) for switch in WITH_MODE for text in texts.values()}
    return any_path(switches[0], texts, lambda path: path.get("aggregated"))


def default_originate(plan, chance):
    plan.default_originators = chance.choice([SPINES, SPINES, ["leaf2"], ["leaf2", *SPINES[:2]]])
    for switch in plan.default_originators:
        plan.add_to_sessions(switch, ["leaf1"] if switch in SPINES else SPINES, "default-originate")
    plan.targets.append(Prefix(layout.UNADVERTISED, 0))
    return any_path("leaf1", DEFAULT_ROUTE, lambda path: path["valid"])


def conditional_advertisement(plan, chance):
    prefix = plan.reserve()
    switches, towards = chance.choice([(SPINES, ["leaf1"]), (["leaf2"], SPINES)])
    condition = chance.choice(["exist-map", "non-exist-map"])
    advertised = Clause([prefix, *some(chance)], [])
    for switch in switches:
        plan.router_lines[switch].append("bgp conditional-advertisement timer 5")
        for family in FAMILIES:
            for name, clause in (("if", Clause([UNTOUCHED], [])), ("then", advertised)):
                plan.policy_lines[switch] += route_map(
                    f"{name}-{family}", family, [clause], permit_rest=False
                )
        plan.add_to_sessions(
            switch, towards, f"advertise-map then-{{family}} {condition} if-{{family}}"
        )
    wanted = condition == "exist-map"
    return lambda view: all(
        any(len(path["aspath"]["string"].split()) <= 2
            for path in view.paths("leaf1", prefix.text(family))) == wanted
        for family in FAMILIES
    )


def maximum_paths(plan, chance):
    limit = plan.maximum_paths = chance.choice([1, 2, 2])
    for family in [4] if set(TIED) & set(plan.features) else FAMILIES:
        plan.family_lines["leaf1", family] += [f"maximum-paths {limit}"]
        plan.family_lines["leaf1", family] += [f"maximum-paths ibgp {limit}"]
    return lambda view: sum(
        path["chosen"] for path in view.paths("leaf1", UNTOUCHED.text(4))
    ) == limit


def prefer(setting):
    def feature(plan, chance):
        prefix, spines = plan.reserve(), chance.sample(SPINES, chance.randint(1, 2))
        clause = Clause([prefix, *some(chance)], [setting])
        for spine in spines:
            plan.clauses["leaf1", spine, "in"].append(clause)
        return lambda view: all(
            set() < view.next_switches("leaf1", prefix.text(family)) <= set(spines)
            for family in FAMILIES
        )

    return feature


def med(plan, chance):
    prefix = plan.reserve()
    prefixes = [prefix, *some(chance)]
    plan.router_lines["leaf1"].append("bgp always-compare-med")
    for spine, metric in zip(SPINES, chance.sample([10, 10, 20], 3)):
        plan.clauses[spine, "leaf1", "out"].append(Clause(prefixes, [f"set metric {metric}"]))
    return any_path("leaf1", prefix, lambda path: path.get("metric") == 20)


def filters(plan, chance):
    prefix, spine = plan.reserve(), chance.choice(SPINES)
    places = [("leaf2", spine, "out"), (spine, "leaf1", "out"), ("leaf1", spine, "in")]
    plan.clauses[chance.choice(places)].insert(0, Clause([prefix, *some(chance)], [], permit=False))
    return lambda view: all(
        spine not in view.next_switches("leaf1", prefix.text(family)) for family in FAMILIES
    )


def communities(plan, chance):
    prefix = plan.reserve()
    lines = ["set community 65000:1", "set large-community 65000:1:2"]
    lines.append(f"set extcommunity {chance.choice(['rt', 'soo'])} 65000:7")
    clause = Clause([prefix, *some(chance)], lines)
    for spine in SPINES:
        plan.clauses["leaf2", spine, "out"].append(clause)
    return any_path("outside", prefix, lambda path: "65000:7" in path["extendedCommunity"])


def sr_te_colours(plan, chance):
    prefix = plan.reserve()
    prefixes = [prefix, *some(chance)]
    colour = Clause(prefixes, ["set extcommunity color 00:7"])
    by_route_map = chance.random() < 0.5
    for spine in SPINES:
        plan.clauses[spine, "leaf1", "out"].append(colour)
        if by_route_map:
            plan.clauses["leaf1", spine, "in"].append(Clause(prefixes, ["set sr-te color 7"]))
    return any_path("leaf1", prefix, lambda path: "Color:" in path["extendedCommunity"])


def anycast(plan, chance):
    prefix = Prefix(layout.ANYCAST, 0)
    plan.originate("leaf2", [prefix])
    plan.originate("leaf3", [prefix])
    # Two paths from one neighbour that differ only in their origin's AS would tie.
    if chance.random() < 0.3 or "add-path" in plan.features:
        plan.asn["leaf3"] = plan.asn["leaf2"]
    return lambda view: all(
        {"leaf2", "leaf3"} <= set(senders(view, "spine1", prefix.text(family)))
        for family in FAMILIES
    )


def bestpath_bandwidth(plan, chance):
    policy = chance.choice(["skip-missing", "skip-missing", "default-weight-for-missing", "ignore"])
    plan.router_lines["leaf1"].append(f"bgp bestpath bandwidth {policy}")
    plan.told = dict(zip(SPINES, chance.sample([4, 1, chance.choice([2, None, None])], 3)))
    for spine, gbits in plan.told.items():
        if gbits:
            line = f"set extcommunity bandwidth {gbits * 1000}"
            plan.clauses[spine, "leaf1", "out"].append(Clause([], [line]))
        else:
            peers = {peer for family in FAMILIES for peer in plan.peers(spine, "leaf1", family)}
            plan.weft_lines[spine] += [f"neighbor {peer} fabric-bandwidth remove" for peer in peers]
    plan.skips_missing = policy == "skip-missing"
    if not plan.skips_missing:
        plan.unjudged.add(("leaf1", None))
    return any_path("leaf1", UNTOUCHED, lambda path: path["hasBandwidth"])


def zebra_route_maps(plan, chance):
    denied = plan.reserve()
    clause = Clause([denied, *some(chance)], [], permit=False)
    lines, undoing = [], []
    for family in FAMILIES:
        name, ip = f"zebra-{family}", IP[family]
        lines += route_map(name, family, [clause], permit_rest=False)
        lines += [f"route-map {name} permit 10", f"set src {layout.loopback('leaf1', family)}"]
        lines += ["exit", f"{ip} protocol bgp route-map {name}"]
        undoing += [f"no {ip} protocol bgp route-map {name}", f"no route-map {name}"]
        undoing.append(f"no {ip} prefix-list {name}-1")
    plan.zebra.append(("leaf1", lines, undoing))
    return lambda view: leaves_by(denied, [])(view) and all(
        view.forwarding("leaf1", UNTOUCHED.text(family)).get("source") for family in FAMILIES
    )


def table_map(plan, chance):
    denied = plan.reserve()
    clause = Clause([denied, *some(chance)], [], permit=False)
    for family in FAMILIES:
        plan.policy_lines["leaf1"] += route_map(f"table-{family}", family, [clause])
        plan.family_lines["leaf1", family].append(f"table-map table-{family}")
    return leaves_by(denied, [])


def loopbacks(plan, chance):
    texts = {}
    for switch in LEAVES:
        for family in FAMILIES:
            texts[family] = layout.host_route(layout.loopback(switch, family))
            if texts[family] not in plan.loopbacks:
                plan.loopbacks.add(texts[family])
                plan.family_lines[switch, family].append(f"network {texts[family]}")
    return any_path("leaf1", texts, lambda path: path["chosen"])


def suppress_fib_pending(plan, chance):
    # bgpd then holds each UPDATE for a second.
    plan.still_s += 1
    for switch in WITH_MODE:
        plan.router_lines[switch].append("bgp suppress-fib-pending")
    return any_path("leaf1", UNTOUCHED, lambda path: path.get("fibInstalled"))


def soft_reconfiguration(plan, chance):
    for switch in WITH_MODE:
        plan.add_to_sessions(switch, plan.neighbors(switch), "soft-reconfiguration inbound")
    plan.steps.append(steps.soft_clear(plan, chance))


def dampening(plan, chance):
    plan.add_to_families("leaf1", "bgp dampening")
    plan.steps.append(steps.flap_until_suppressed(plan, plan.reserve()))
    if chance.random() < 0.5:
        plan.steps.append(steps.restless_speed(plan, chance))


def maximum_prefix(plan, chance):
    """It is a step, which draw_plan() adds after all others."""


def carry_evpn(plan):
    loopbacks(plan, None)
    for leaf in LEAVES[:2]:
        plan.family_lines[leaf, "evpn"].append("advertise-all-vni")
        for spine in SPINES:
            for near, far in ((leaf, spine), (spine, leaf)):
                for peer in plan.peers(near, far, 4):
                    lines = plan.family_lines[near, "evpn"]
                    lines.append(f"neighbor {peer} activate")
                    if near == spine and plan.asn[spine] == plan.asn[leaf]:
                        lines.append(f"neighbor {peer} route-reflector-client")
        plan.family_lines[leaf, "evpn"] += [
            f"vni {layout.BRIDGED_VNI}", f"rd {layout.loopback(leaf, 4)}:10", "advertise-svi-ip",
            "exit-vni",
        ]


def evpn(plan, chance):
    carry_evpn(plan)
    target = Prefix(layout.BRIDGED, 0)
    plan.targets.append(target)
    return lambda view: view.arrivals["host1", target.address(4)] == {"host2"}


def red_origin(plan, chance, first):
    """leaf2's VRF advertises its prefixes."""
    prefixes = [Prefix(layout.RED, first + n) for n in range(chance.choice([1, 1, 1, 8]))]
    for family in FAMILIES:
        plan.red_lines["leaf2"] += [f"address-family ipv{family} unicast"]
        plan.red_lines["leaf2"] += [f"network {prefix.text(family)}" for prefix in prefixes]
        plan.red_lines["leaf2"] += ["exit-address-family"]
    plan.senders += {"red1"} - set(plan.senders)
    plan.targets += prefixes
    return lambda view: all(
        view.arrivals["red1", prefixes[0].address(family)] == {"red2"} for family in FAMILIES
    )


def all_red_but(plan, first, family):
    """Names a route-map. It keeps one way out of the VRF from carrying the other's prefixes."""
    name = f"not-{first}-{family}"
    clause = Clause([Prefix(layout.RED, first + n) for n in range(8)], [], permit=False)
    plan.policy_lines["leaf2"] += route_map(name, family, [clause])
    return name


def vrf_leaking(plan, chance):
    # With the check, whether FRR leaks a network depends on when zebra answers.
    plan.router_lines["leaf1"].append("no bgp network import-check")
    for family in FAMILIES:
        if "evpn-type-5" in plan.features:
            name = all_red_but(plan, FIRST_TUNNELLED, family)
            plan.family_lines["leaf2", family].append(f"import vrf route-map {name}")
        plan.family_lines["leaf2", family].append("import vrf red")
        plan.red_lines["leaf1"] += [
            f"address-family ipv{family} unicast", "import vrf default", "exit-address-family"
        ]
    return red_origin(plan, chance, FIRST_LEAKED)


def evpn_type_5(plan, chance):
    carry_evpn(plan)
    for leaf in LEAVES[:2]:
        vni = f"vni {layout.ROUTED_VNI}"
        plan.zebra.append((leaf, ["vrf red", vni], ["vrf red", f"no {vni}"]))
        lines = [f"rd {layout.loopback(leaf, 4)}:{layout.ROUTED_VNI}"]
        for family in FAMILIES if leaf == "leaf2" else ():
            name = all_red_but(plan, FIRST_LEAKED, family)
            lines.append(f"advertise ipv{family} unicast route-map {name}")
        plan.red_lines[leaf] += ["address-family l2vpn evpn", *lines, "exit-address-family"]
    return red_origin(plan, chance, FIRST_TUNNELLED)


def mode_added_later(plan, chance):
    plan.late_modes = chance.sample(WITH_MODE, len(WITH_MODE))


SESSIONS = {
    "unnumbered": unnumbered,
    "listen-ranges": listen_ranges,
    "parallel-links": parallel_links,
}
DESIGNS = {
    "ebgp": ebgp,
    "separate-spine-ases": separate_spine_ases,
    "confederation": confederation,
    "reflectors": reflectors,
    "recursive-next-hops": recursive_next_hops,
}
FEATURES = {
    "add-path": add_path,
    "aggregates": aggregates,
    "anycast": anycast,
    "bestpath-bandwidth": bestpath_bandwidth,
    "communities": communities,
    "conditional-advertisement": conditional_advertisement,
    "dampening": dampening,
    "default-originate": default_originate,
    "evpn": evpn,
    "filters": filters,
    "local-preference": prefer("set local-preference 200"),
    "loopbacks": loopbacks,
    "maximum-paths": maximum_paths,
    "maximum-prefix": maximum_prefix,
    "med": med,
    "mode-added-later": mode_added_later,
    "soft-reconfiguration": soft_reconfiguration,
    "sr-te-colours": sr_te_colours,
    "suppress-fib-pending": suppress_fib_pending,
    "table-map": table_map,
    "weight": prefer("set weight 50"),
    "zebra-route-maps": zebra_route_maps,
}
IN_VRFS = {"vrf-leaking": vrf_leaking, "evpn-type-5": evpn_type_5}

# Mixes that FRR does not support, or where one leaves the other nothing to show.
CONFLICTS = [
    ("unnumbered", "listen-ranges"),
    ("unnumbered", "recursive-next-hops"),
    ("bestpath-bandwidth", "recursive-next-hops"),
    # A default-originate passes no outbound route-map, so it would have no bandwidth.
    ("bestpath-bandwidth", "default-originate"),
    ("evpn", "evpn-type-5"),
    # There a route-map overrides graceful-shutdown, which stands in for a drain, and not a drain.
    ("confederation", "local-preference", "drain"),
    # With no mode, FRR finds a coloured route over an unnumbered session invalid. A mode uses it.
    ("unnumbered", "sr-te-colours"),
    # With these, a tie between IPv6 sessions would decide a next hop.
    ("parallel-links", "recursive-next-hops"),
    *(("unnumbered", "maximum-paths", name) for name in TIED),
    # Only eBGP is dampened, and where paths can cross a leaf their flaps are a matter of chance.
    *(("dampening", design) for design in DESIGNS if design != "ebgp"),
]
