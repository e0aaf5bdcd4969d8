# SPDX-License-Identifier: GPL-2.0-or-later
"""Treats routes and their groups as the orchagent of SONiC 202505 does.

Inline weights are part of a group's key, so new weights are a new group, and they reach the chip
unreduced. A named group that goes to or from one member is rebuilt, and its routes drop packets
until they are written again.
"""

from collections import defaultdict

ROUTES, GROUPS = "ROUTE_TABLE", "NEXTHOP_GROUP_TABLE"


def hops_of(record):
    columns = (record[name].split(",") for name in ("nexthop", "ifname", "weight"))
    return tuple((gateway, port, int(weight)) for gateway, port, weight in zip(*columns))


class RouteOrch:
    def __init__(self, databases, asic):
        self.databases = databases
        self.asic = asic
        self.groups, self.group_of = {}, {}
        # The next hops that the chip has for each prefix, and those that it has yet to be sent.
        self.routes, self.changed = {}, {}
        # The weights of each group that a prefix has had, in turn.
        self.history = defaultdict(list)

    def do_group(self, name, fields):
        before = self.groups.pop(name, None)
        if not fields:
            return True
        hops = self.groups[name] = hops_of(fields)
        rebuilt = before and (len(before) == 1) != (len(hops) == 1)
        for prefix, group in self.group_of.items():
            if group == name:
                self.changed[prefix] = () if rebuilt else hops
        return True

    def do_route(self, prefix, fields):
        group = fields.get("nexthop_group")
        if group and group not in self.groups:
            return False
        hops = self.groups[group] if group else hops_of(fields) if fields else ()
        if not group and sum(weight for _, _, weight in hops) > self.asic.weight_room:
            return False
        self.group_of[prefix], self.changed[prefix] = group, hops
        return True

    def flush(self):
        changed, self.changed = self.changed, {}
        self.asic.set_routes(changed)
        with self.databases.appl_state.pipeline() as pipeline:
            for prefix, hops in changed.items():
                if hops:
                    pipeline.hset(f"{ROUTES}:{prefix}", "protocol", "bgp")
                    if set(hops) != set(self.routes.get(prefix, ())):
                        self.history[prefix].append([weight for _, _, weight in hops])
                    self.routes[prefix] = hops
                else:
                    pipeline.delete(f"{ROUTES}:{prefix}")
                    self.routes.pop(prefix, None)
            pipeline.execute()

    def weights(self, prefix):
        """By port."""
        hops = self.routes.get(prefix)
        assert hops, f"the chip has no next hop for {prefix}"
        return {port: weight for _, port, weight in hops}
