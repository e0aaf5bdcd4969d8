# SPDX-License-Identifier: GPL-2.0-or-later
"""Consumes APPL_DB when it is woken, and judges ACL entries as SONiC's orchagent does."""

import json
from collections import Counter

from topotests.harness.sonic.asic import Asic

TYPES, TABLES, RULES = "ACL_TABLE_TYPE_TABLE", "ACL_TABLE_TABLE", "ACL_RULE_TABLE"
CONSUMED = (TYPES, TABLES, RULES, "NEXTHOP_GROUP_TABLE", "ROUTE_TABLE")


class Orchagent:
    def __init__(self, databases, run, ports):
        self.databases = databases
        self.run = run
        self.ports = set(ports)
        self.asic = Asic(run)
        self.writes = Counter()
        self.refuses = False
        self.held = {table: {} for table in CONSUMED}
        # The entries that are in the ASIC, and those that wait for their table.
        self.active, self.waiting = {}, {}

    def serve(self, stopping):
        self.held = {table: {} for table in CONSUMED}
        self.active, self.waiting = {}, {}
        self.asic.program([])
        with self.databases.appl.pubsub(ignore_subscribe_messages=True) as channels:
            channels.subscribe(*(f"{table}_CHANNEL@0" for table in CONSUMED))
            woken = set(CONSUMED)
            while not stopping.is_set():
                self.consume(woken)
                woken = set()
                while message := channels.get_message(timeout=0 if woken else 0.05):
                    woken.add(message["channel"].removesuffix("_CHANNEL@0"))

    def consume(self, tables):
        for table in filter(tables.__contains__, CONSUMED):
            while popped := self.databases.pop(table):
                for key, fields in popped:
                    self.take(table, key, fields)
        if tables & {TYPES, TABLES, RULES}:
            self.program()

    def take(self, table, key, fields):
        self.writes.update([table, (table, key)])
        if fields:
            self.held[table][key] = fields
        else:
            self.held[table].pop(key, None)
            self.databases.state.delete(f"{table}|{key.replace(':', '|')}")
        if table == RULES:
            self.waiting[key] = fields

    def type_of(self, table):
        return self.held[TYPES].get(self.held[TABLES].get(table, {}).get("TYPE"))

    def is_valid(self, entry, kind, resolved):
        known = {"PRIORITY", *kind["MATCHES"].split(","), *kind["ACTIONS"].split(",")}
        targets = set(filter(None, entry.get("REDIRECT_ACTION", "").split(",")))
        ports = set(entry["IN_PORTS"].split(","))
        return entry.keys() <= known and ports <= self.ports and targets <= resolved

    def program(self):
        neighbors = json.loads(self.run("ip -json neighbor"))
        resolved = {f"{each['dst']}@{each['dev']}" for each in neighbors if "lladdr" in each}
        active = dict(self.active)
        statuses = {f"{TABLES}|{key}": "Active" for key in self.held[TABLES] if self.type_of(key)}
        for key, entry in list(self.waiting.items()):
            kind = self.type_of(key.partition(":")[0])
            if entry and not kind:
                continue
            del self.waiting[key]
            status = f"{RULES}|{key.replace(':', '|')}"
            if not entry:
                active.pop(key, None)
            elif self.is_valid(entry, kind, resolved) and not self.refuses:
                active[key], statuses[status] = entry, "Active"
            else:
                statuses[status] = "Inactive"

        self.asic.program(filter(None, map(self.as_bound, active, active.values())))
        self.active = active
        for name, status in statuses.items():
            self.databases.state.hset(name, "status", status)

    def as_bound(self, key, entry):
        """An entry sees only the ports that its table is bound to."""
        bound = self.held[TABLES].get(key.partition(":")[0], {}).get("PORTS", "").split(",")
        ports = [port for port in entry["IN_PORTS"].split(",") if port in bound]
        return entry | {"IN_PORTS": ",".join(ports)} if ports else None

    def weights(self, prefix):
        """By port, through the route's group if it names one."""
        record = self.held["ROUTE_TABLE"].get(prefix, {})
        if record.get("nexthop_group"):
            record = self.held["NEXTHOP_GROUP_TABLE"].get(record["nexthop_group"], {})
        assert record.get("ifname"), f"APPL_DB has no next hop for {prefix}"
        return dict(zip(record["ifname"].split(","), map(int, record["weight"].split(","))))
