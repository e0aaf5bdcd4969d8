# SPDX-License-Identifier: GPL-2.0-or-later
"""Polls the chip's counters into COUNTERS_DB, each kind as often as CONFIG_DB says."""

import time
from collections import Counter
from pathlib import Path

LOSSLESS_QUEUE = 3
STOCK_POLL_MS = {"PORT": 1000, "ACL": 10_000, "PFCWD": 200, "WRED_ECN_QUEUE": 10_000}
STOCK_CRM_POLL_S = 300
PACKET_BYTES = 4000


class Syncd:
    def __init__(self, databases, asic, entered, ports):
        self.databases = databases
        self.asic = asic
        self.entered = entered
        self.ports = ports
        # By port: traffic that only the counters know of, the part of it that ECN marks, the queue,
        # the part of the time that PFC pauses it, and the blocks that FEC fails on each second.
        self.extra_bytes_per_s, self.marked, self.queue_bytes = Counter(), Counter(), Counter()
        self.paused, self.bad_blocks_per_s = Counter(), Counter()
        self.totals = Counter()

    def start(self):
        for n, port in enumerate(self.ports):
            self.databases.counters.hset("COUNTERS_PORT_NAME_MAP", port, f"oid:0x1{n:04x}")
            self.databases.counters.hset("COUNTERS_QUEUE_NAME_MAP", f"{port}:{LOSSLESS_QUEUE}",
                                         f"oid:0x15{n:04x}")
        for poll in self.periods_s():
            poll()

    def write(self, prefix, fields_of):
        with self.databases.counters.pipeline() as pipeline:
            for n, port in enumerate(self.ports):
                fields = {name: int(value) for name, value in fields_of(port).items()}
                pipeline.hset(f"COUNTERS:oid:{prefix}{n:04x}", mapping=fields)
            pipeline.execute()

    def poll_ports(self):
        with self.entered():
            lines = Path("/proc/thread-self/net/dev").read_text().splitlines()[2:]
        rows = {words[0]: words for words in (each.replace(":", " ").split() for each in lines)}
        self.write("0x1", lambda port: {
            "SAI_PORT_STAT_IF_OUT_OCTETS": int(rows[port][9]) + self.totals["bytes", port],
            "SAI_PORT_STAT_IF_OUT_UCAST_PKTS":
                int(rows[port][10]) + self.totals["bytes", port] / PACKET_BYTES,
            "SAI_PORT_STAT_IF_IN_FEC_NOT_CORRECTABLE_FRAMES": self.totals["blocks", port]})

    def poll_watchdog(self):
        self.write("0x15", lambda port: {
            "SAI_QUEUE_STAT_CURR_OCCUPANCY_BYTES": self.queue_bytes[port]})
        self.write("0x1", lambda port: {
            f"SAI_PORT_STAT_PFC_{LOSSLESS_QUEUE}_RX_PAUSE_DURATION_US": self.totals["us", port]})

    def poll_marks(self):
        self.write("0x15", lambda port: {
            "SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS": self.totals["marked", port] / PACKET_BYTES})

    def poll_entries(self):
        for oid, (packets, octets) in self.asic.entry_counters().items():
            self.databases.counters.hset(f"COUNTERS:oid:{oid:#x}", mapping={
                "SAI_ACL_COUNTER_ATTR_PACKETS": packets, "SAI_ACL_COUNTER_ATTR_BYTES": octets})

    def poll_room(self):
        asic, write = self.asic, self.databases.counters.hset
        write("CRM:ACL_STATS:INGRESS:PORT", "crm_stats_acl_table_available",
              max(asic.table_room - len(asic.tables), 0))
        for name in list(asic.tables):
            used = len(asic.keys_in(name))
            write(f"CRM:ACL_TABLE_STATS:{asic.oid.get(name, 0):#x}", mapping={
                "crm_stats_acl_entry_used": used,
                "crm_stats_acl_entry_available": max(asic.entry_room - used, 0)})

    def periods_s(self):
        polls = {"PORT": self.poll_ports, "ACL": self.poll_entries, "PFCWD": self.poll_watchdog,
                 "WRED_ECN_QUEUE": self.poll_marks}
        with self.databases.config.pipeline() as pipeline:
            for group in polls:
                pipeline.hgetall(f"FLEX_COUNTER_TABLE|{group}")
            *groups, crm = pipeline.hgetall("CRM|Config").execute()
        periods = {polls[group]: int(each.get("POLL_INTERVAL", STOCK_POLL_MS[group])) / 1000
                   for group, each in zip(polls, groups)
                   if each.get("FLEX_COUNTER_STATUS") == "enable"}
        return periods | {self.poll_room: int(crm.get("polling_interval", STOCK_CRM_POLL_S))}

    def count(self, elapsed_s):
        for port in self.ports:
            octets = self.extra_bytes_per_s[port] * elapsed_s
            self.totals.update({("bytes", port): octets,
                                ("marked", port): octets * self.marked[port],
                                ("us", port): self.paused[port] * elapsed_s * 1e6,
                                ("blocks", port): self.bad_blocks_per_s[port] * elapsed_s})

    def serve(self, stopping):
        """Every period is a whole number of tenths of a second."""
        start = last = time.monotonic()
        while not stopping.wait(0.1 - (time.monotonic() - start) % 0.1):
            now = time.monotonic()
            self.count(now - last)
            for poll, period_s in self.periods_s().items():
                if (now - start + 0.01) // period_s != (last - start + 0.01) // period_s:
                    poll()
            last = now
