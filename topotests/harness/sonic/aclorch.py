# SPDX-License-Identifier: GPL-2.0-or-later
"""Treats ACL records as the orchagent of SONiC 202505 does.

Tasks run in the order of their keys' text. A rewrite removes the entry and then creates it. An
invalid entry is dropped, and leaves the old one. One that the chip refuses stays pending.
"""

TYPES, TABLES, RULES = "ACL_TABLE_TYPE_TABLE", "ACL_TABLE_TABLE", "ACL_RULE_TABLE"
COUNTER_OBJECT = "ASIC_STATE:SAI_OBJECT_TYPE_ACL_COUNTER:oid:"


class AclOrch:
    def __init__(self, databases, asic, ports, neighbors):
        self.databases = databases
        self.asic = asic
        self.ports = set(ports)
        self.neighbors = neighbors
        self.types, self.table_types = {}, {}
        self.refuses = lambda entry: False
        self.names_counters = True
        # What the real one would log as an error, or might die of.
        self.errors = []

    def set_status(self, table, key, status):
        name = f"{table}|{key.replace(':', '|')}"
        if status:
            self.databases.state.hset(name, "status", status)
        else:
            self.databases.state.delete(name)
        return status != "Pending creation"

    def do_type(self, name, fields):
        """Each of these three returns whether the task is done."""
        if not fields:
            self.types.pop(name, None)
        elif name in self.types:
            self.errors.append(f"the type {name} exists already")
        else:
            self.types[name] = fields
        return True

    def do_table(self, name, fields):
        if fields and fields["TYPE"] not in self.types:
            return False
        if not fields or self.table_types.get(name) != self.types[fields["TYPE"]]:
            for key in self.asic.keys_in(name):
                self.remove_entry(key)
            self.asic.remove_table(name)
            self.table_types.pop(name, None)
        if not fields:
            return self.set_status(TABLES, name, None)
        kind = self.types[fields["TYPE"]]
        able = self.databases.state.hget("ACL_STAGE_CAPABILITY_TABLE|INGRESS", "action_list")
        if not set(kind["ACTIONS"].split(",")) <= {"COUNTER", *able.split(",")}:
            return self.set_status(TABLES, name, "Inactive")
        if not self.asic.set_table(name, fields["PORTS"].split(",")):
            return self.set_status(TABLES, name, "Pending creation")
        self.table_types[name] = kind
        return self.set_status(TABLES, name, "Active")

    def is_valid(self, entry, kind):
        known = {"PRIORITY", *kind["MATCHES"].split(","), *kind["ACTIONS"].split(",")}
        targets = [each.split("@") for each in entry.get("REDIRECT_ACTION", "").split(",") if each]
        return (entry.keys() <= known and set(entry["IN_PORTS"].split(",")) <= self.ports
                and all(f"{port}:{gateway}" in self.neighbors for gateway, port in targets)
                and not self.refuses(entry))

    def remove_entry(self, key):
        if key in self.asic.entries:
            self.databases.counters.hdel("ACL_COUNTER_RULE_MAP", key)
            self.databases.asic.delete(f"{COUNTER_OBJECT}{self.asic.oid[key]:#x}")
            self.asic.remove_entry(key)

    def do_rule(self, key, entry):
        table = key.partition(":")[0]
        if not entry:
            self.remove_entry(key)
            return self.set_status(RULES, key, None)
        if table not in self.table_types:
            return False
        if not self.is_valid(entry, self.table_types[table]):
            return self.set_status(RULES, key, "Inactive")
        self.remove_entry(key)
        if not self.asic.create_entry(key, entry):
            if "L4_SRC_PORT_RANGE" in entry:
                self.errors.append(f"the clean-up of {key} runs off its array of ranges")
            return self.set_status(RULES, key, "Pending creation")
        oid = f"{self.asic.oid[key]:#x}"
        self.databases.asic.hset(COUNTER_OBJECT + oid, "SAI_ACL_COUNTER_ATTR_TABLE_ID",
                                 f"oid:{self.asic.oid[table]:#x}")
        if self.names_counters:
            self.databases.counters.hset("ACL_COUNTER_RULE_MAP", key, f"oid:{oid}")
        return self.set_status(RULES, key, "Active")
