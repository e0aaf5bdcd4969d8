# SPDX-License-Identifier: GPL-2.0-or-later
"""The whole stand-in for one switch, each part in a thread."""

import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from topotests.harness.sonic.databases import Databases
from topotests.harness.sonic.fpmsyncd import Fpmsyncd
from topotests.harness.sonic.orchagent import Orchagent

POLL_MS = 300
LOSSLESS_QUEUE = 3


class Sonic:
    """entered() moves the calling thread into the switch's network namespace."""

    def __init__(self, entered, ports, *, fpm=False):
        self.entered = entered
        self.ports = list(ports)
        self.folder = tempfile.TemporaryDirectory(prefix="weft-sonic.")
        self.databases = Databases(Path(self.folder.name), entered)
        self.orchagent = Orchagent(self.databases, self.run, ports)
        self.fpmsyncd = Fpmsyncd(self.databases, entered) if fpm else None
        # By port: traffic that only the counters know of, and the queue that they report.
        self.extra_bytes_per_s, self.queue_bytes = Counter(), Counter()
        self.shim_options = ["--backend", "sonic", "--backend-option",
                             f"database-config={self.databases.config_file}"]
        self.running = []
        self.start()

    def run(self, script):
        with self.entered():
            return subprocess.check_output(["sh", "-ec", script], text=True)

    def start(self):
        """With empty databases, as after a restart of SONiC's database container."""
        self.databases.start()
        config, counters = self.databases.config, self.databases.counters
        config.hset("FLEX_COUNTER_TABLE|PORT",
                    mapping={"FLEX_COUNTER_STATUS": "enable", "POLL_INTERVAL": POLL_MS})
        for n, port in enumerate(self.ports):
            config.hset(f"PORT|{port}", "admin_status", "up")
            counters.hset("COUNTERS_PORT_NAME_MAP", port, f"oid:0x1{n:04x}")
            counters.hset("COUNTERS_QUEUE_NAME_MAP", f"{port}:{LOSSLESS_QUEUE}", f"oid:0x15{n:04x}")
        self.write_counters(Counter())

        parts = [self.orchagent.serve, self.poll_counters]
        parts += [self.fpmsyncd.serve] if self.fpmsyncd else []
        self.stopping = threading.Event()
        pool = ThreadPoolExecutor(len(parts))
        self.running = [pool.submit(part, self.stopping) for part in parts]
        pool.shutdown(wait=False)

    def stop(self):
        """Raises whatever a part has died of."""
        self.stopping.set()
        try:
            while self.running:
                self.running.pop().result()
        finally:
            self.databases.stop()

    def close(self):
        try:
            self.stop()
        finally:
            if self.fpmsyncd:
                self.fpmsyncd.listener.close()
            self.folder.cleanup()

    def write_counters(self, extra_bytes):
        with self.entered():
            lines = Path("/proc/thread-self/net/dev").read_text().splitlines()[2:]
        sent = {words[0]: int(words[9]) for words in (x.replace(":", " ").split() for x in lines)}
        for n, port in enumerate(self.ports):
            octets = sent[port] + int(extra_bytes[port])
            write = self.databases.counters.hset
            write(f"COUNTERS:oid:0x1{n:04x}", "SAI_PORT_STAT_IF_OUT_OCTETS", octets)
            write(f"COUNTERS:oid:0x15{n:04x}", "SAI_QUEUE_STAT_CURR_OCCUPANCY_BYTES",
                  self.queue_bytes[port])

    def poll_counters(self, stopping):
        extra_bytes, last = Counter(), time.monotonic()
        while not stopping.wait(POLL_MS / 1000):
            now = time.monotonic()
            for port in self.ports:
                extra_bytes[port] += self.extra_bytes_per_s[port] * (now - last)
            last = now
            self.write_counters(extra_bytes)
