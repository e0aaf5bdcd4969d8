# SPDX-License-Identifier: GPL-2.0-or-later
"""The chip, made of nftables and routing tables of its own, so that real packets meet it.

It takes one ACL entry at a time. Of two that match at one priority, the older wins.
"""

import itertools
import json
import threading
import time
from collections import Counter

WRITE_DELAY_S = 0.002
# In all tables together. Entries with the same range share it.
PORT_RANGES = 16
ROUTE_TABLE, FIRST_REDIRECT_TABLE = 6000, 7000
DEFAULT_ROUTE = {4: "0.0.0.0/0", 6: "::/0"}
NFT_MATCHES = {
    "SRC_IP": "ip saddr {}",
    "DST_IP": "ip daddr {}",
    "SRC_IPV6": "ip6 saddr {}",
    "DST_IPV6": "ip6 daddr {}",
    "DSCP": "{ip} dscp {}",
    "IP_PROTOCOL": "ip protocol {}",
    "NEXT_HEADER": "ip6 nexthdr {}",
    "L4_SRC_PORT": "th sport {}",
    "L4_SRC_PORT_RANGE": "th sport {}",
    "L4_DST_PORT": "th dport {}",
}


def family_of(entry):
    return {"IPV4ANY": 4, "IPV6ANY": 6}[entry["IP_TYPE"]]


def nexthop(gateway, port, weight=1):
    """dplane_fpm_nl gives an unnumbered IPv4 route the gateway 169.254.0.1."""
    family, onlink = ("inet6", "") if ":" in gateway else ("inet", "onlink")
    return f"nexthop via {family} {gateway} dev {port} weight {weight} {onlink}"


def route_line(prefix, hops):
    """zebra ignores a route of this protocol."""
    route = f"{prefix} table {ROUTE_TABLE} proto redirect"
    if not hops:
        return f"route delete {route}"
    if not hops[0][0]:
        return f"route replace {route} dev {hops[0][1]}"
    return f"route replace {route} " + " ".join(nexthop(*hop) for hop in hops)


class Asic:
    def __init__(self, run):
        self.run = run
        # How many ACL tables it holds, entries in each, and the most that a group's weights sum to.
        self.table_room, self.entry_room, self.weight_room = 2, 256, 128
        self.tables_share_room = False
        self.lock = threading.Lock()
        self.oids = itertools.count(1)
        self.redirect_tables = {}
        self.writes = Counter()
        self.reset()

    def reset(self):
        """The ACL tables' ports by name, the entries by "table:rule", and the oids of both."""
        self.tables, self.entries, self.oid = {}, {}, {}
        self.run("""nft 'add table inet asic; delete table inet asic; add table inet asic
            add chain inet asic acl { type filter hook prerouting priority -200; }'""")

    def take_over_routing(self, ports):
        """What comes in by these ports then goes by set_routes(), and not by zebra's routes."""
        for family in DEFAULT_ROUTE:
            self.run(f"sysctl -qw net.ipv{family}.fib_multipath_hash_policy=3 "
                     f"net.ipv{family}.fib_multipath_hash_fields=0x37")
            self.run(f"ip -{family} route add blackhole default metric 9999 table {ROUTE_TABLE} "
                     "proto redirect")
            for port in ports:
                self.run(f"ip -{family} rule add priority 200 iif {port} table {ROUTE_TABLE}")

    def route_batch(self, lines):
        """The kernel refuses a next hop whose port is down, which a chip would merely not use."""
        return "ip -force -batch - 2>/dev/null <<'END' || true\n" + "\n".join(lines) + "\nEND\n"

    def set_routes(self, routes):
        """Each prefix has a list of gateway, port and weight. With an empty one it is removed."""
        lines = [route_line(*each) for each in routes.items()]
        for start in range(0, len(lines), 200):
            self.run(self.route_batch(lines[start:start + 200]))

    def redirect_table(self, entry):
        """As on a switch, an entry whose next hops are dead is a black hole."""
        family, _ = key = family_of(entry), entry["REDIRECT_ACTION"]
        if key not in self.redirect_tables:
            table = self.redirect_tables[key] = FIRST_REDIRECT_TABLE + len(self.redirect_tables)
            self.run(f"ip -{family} rule add priority 100 fwmark {table} table {table}\n"
                     f"ip -{family} route add blackhole default metric 9 table {table}")
        return self.redirect_tables[key]

    def redirect_route(self, entry):
        hops = " ".join(nexthop(*each.split("@")) for each in entry["REDIRECT_ACTION"].split(","))
        return (f"route replace {DEFAULT_ROUTE[family_of(entry)]} metric 1 "
                f"table {self.redirect_table(entry)} {hops}")

    def rule(self, key, entry):
        """An entry sees only the ports that its table is bound to."""
        ports = set(entry["IN_PORTS"].split(",")) & self.tables[key.partition(":")[0]]
        family = family_of(entry)
        words = [f"meta nfproto ipv{family} iifname {{ {','.join(ports) or 'none'} }}"]
        for field, match in NFT_MATCHES.items():
            if field in entry:
                words.append(match.format(entry[field], ip="ip" if family == 4 else "ip6"))
        words.append(f"counter name c{self.oid[key]}")
        if "REDIRECT_ACTION" in entry:
            words.append(f"meta mark set {self.redirect_table(entry)} accept")
        else:
            words.append({"FORWARD": "accept", "DROP": "drop"}[entry["PACKET_ACTION"]])
        return " ".join(words)

    def program(self, before="", after=""):
        ordered = sorted(self.entries.items(), key=lambda each: -int(each[1]["PRIORITY"]))
        routes = {self.redirect_route(entry) for _, entry in ordered if "REDIRECT_ACTION" in entry}
        lines = [before, "flush chain inet asic acl",
                 *(f"add rule inet asic acl {self.rule(*each)}" for each in ordered), after]
        time.sleep(WRITE_DELAY_S)
        with self.lock:
            self.run(self.route_batch(routes) + "nft -f - <<'END'\n" + "\n".join(lines) + "\nEND")

    def keys_in(self, table):
        return [key for key in list(self.entries) if key.startswith(f"{table}:")]

    def set_table(self, name, ports):
        if name not in self.tables and len(self.tables) >= self.table_room:
            self.writes["refused table"] += 1
            return False
        self.tables[name] = set(ports)
        self.oid.setdefault(name, next(self.oids))
        if self.keys_in(name):
            self.program()
        return True

    def remove_table(self, name):
        self.tables.pop(name, None)
        self.oid.pop(name, None)

    def create_entry(self, key, entry):
        ranges = {each.get("L4_SRC_PORT_RANGE") for each in (entry, *self.entries.values())}
        rivals = self.entries if self.tables_share_room else self.keys_in(key.partition(":")[0])
        if len(rivals) >= self.entry_room or len(ranges - {None}) > PORT_RANGES:
            self.writes["refused entry"] += 1
            return False
        self.oid[key], self.entries[key] = next(self.oids), entry
        self.program(before=f"add counter inet asic c{self.oid[key]}")
        self.writes.update(["create", ("create", key)])
        return True

    def remove_entry(self, key):
        del self.entries[key]
        self.program(after=f"delete counter inet asic c{self.oid.pop(key)}")
        self.writes.update(["remove", ("remove", key)])

    def entry_counters(self):
        """Packets and bytes, by oid."""
        with self.lock:
            listing = json.loads(self.run("nft --json list counters table inet asic"))["nftables"]
        counters = [each["counter"] for each in listing if "counter" in each]
        return {int(each["name"][1:]): (each["packets"], each["bytes"]) for each in counters}
