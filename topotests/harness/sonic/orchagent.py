# SPDX-License-Identifier: GPL-2.0-or-later
"""Consumes APPL_DB when it is woken, and tries every unfinished task again on each turn."""

import threading

from topotests.harness.sonic.aclorch import RULES, TABLES, TYPES, AclOrch
from topotests.harness.sonic.routeorch import GROUPS, ROUTES, RouteOrch


class Orchagent:
    def __init__(self, databases, asic, ports):
        self.databases = databases
        self.neighbors = set()
        self.acl = AclOrch(databases, asic, ports, self.neighbors)
        self.routing = RouteOrch(databases, asic)
        self.handlers = {
            "NEIGH_TABLE": self.do_neighbor,
            RULES: self.acl.do_rule, TABLES: self.acl.do_table, TYPES: self.acl.do_type,
            GROUPS: self.routing.do_group, ROUTES: self.routing.do_route,
        }
        self.tasks = {table: {} for table in self.handlers}
        # Whoever holds this freezes it, as warm-reboot does.
        self.frozen = threading.Lock()

    def do_neighbor(self, key, fields):
        (self.neighbors.add if fields else self.neighbors.discard)(key)
        return True

    def pending(self):
        """warm-reboot refuses while there are any."""
        return [key for tasks in self.tasks.values() for key in list(tasks)]

    def serve(self, stopping):
        with self.databases.appl.pubsub(ignore_subscribe_messages=True) as channels:
            channels.subscribe(*(f"{table}_CHANNEL@0" for table in self.handlers))
            woken = set(self.handlers)
            while not stopping.is_set():
                if self.frozen.acquire(timeout=0.05):
                    try:
                        self.turn(woken)
                    finally:
                        self.frozen.release()
                    woken = set()
                while message := channels.get_message(timeout=0 if woken else 0.05):
                    woken.add(message["channel"].removesuffix("_CHANNEL@0"))

    def turn(self, woken):
        for table, handler in self.handlers.items():
            tasks = self.tasks[table]
            while table in woken and (popped := self.databases.pop(table)):
                tasks.update(popped)
            for key in sorted(tasks):
                if handler(key, tasks[key]):
                    del tasks[key]
        if self.routing.changed:
            self.routing.flush()
