# SPDX-License-Identifier: GPL-2.0-or-later
"""The whole stand-in for one switch, each part in a thread."""

import re
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from topotests.harness.sonic.asic import Asic
from topotests.harness.sonic.cli import run_command
from topotests.harness.sonic.databases import Databases
from topotests.harness.sonic.fpmsyncd import Fpmsyncd
from topotests.harness.sonic.neighsyncd import Neighsyncd
from topotests.harness.sonic.orchagent import Orchagent
from topotests.harness.sonic.sampler import Sampler, preload
from topotests.harness.sonic.syncd import Syncd

MANUAL = Path(__file__).parents[3] / "docs/sonic.md"
# The split modes put these in zebra's configuration.
FPM_LINES = ("fpm address 127.0.0.1", "no fpm use-next-hop-groups")
FULL_PORT_SAMPLES_PER_S = 30
STOCK = ("counterpoll port enable", "counterpoll acl enable")


def set_up_commands(ports):
    """The manual's, with the one that names a port repeated for each."""
    block = re.search(r"## Setting up\n.*?```\n(.*?)```", MANUAL.read_text(), re.S)[1]
    lines = [line.partition("#")[0].strip() for line in block.splitlines()]
    return list(dict.fromkeys(line.replace("Ethernet0", port) for line in lines for port in ports))


class Sonic:
    """entered() moves the calling thread into the switch's network namespace.

    With fpm, packets go by the routes that zebra has sent through it. Without, by the kernel's.
    """

    def __init__(self, entered, ports, *, fpm=False):
        self.entered = entered
        self.ports = list(ports)
        self.folder = tempfile.TemporaryDirectory(prefix="weft-sonic.")
        self.databases = Databases(Path(self.folder.name), entered)
        self.asic = Asic(self.run)
        self.syncd = Syncd(self.databases, self.asic, entered, self.ports)
        self.sampler = Sampler(self.databases, self.run, entered, self.ports)
        self.neighsyncd = Neighsyncd(self.databases, entered)
        self.parts = [self.syncd, self.sampler, self.neighsyncd]
        self.fpmsyncd = Fpmsyncd(self.databases, entered) if fpm else None
        if fpm:
            self.asic.take_over_routing(self.ports)
            self.parts.append(self.fpmsyncd)
        self.shim_options = ["--backend-option", f"database-config={self.databases.config_file}"]
        self.shim_environment = {"LD_PRELOAD": preload()}
        self.running = []
        self.start()

    @classmethod
    def beneath(cls, net, name):
        """For a fabric's prepare(). That switch's daemons will start as on SONiC."""
        sonic = cls(net[name].entered, [port.name for port in net.fabric.ports(name)], fpm=True)
        switch = net.fabric.switches[name]
        switch.backend, switch.zebra_modules = "sonic", ("dplane_fpm_nl", "weft:fpmsyncd")
        switch.shim_options, switch.shim_environment = sonic.shim_options, sonic.shim_environment
        return sonic

    def slow_links(self, bytes_per_s):
        """A full link then gives as many samples as a 400G port at SONiC's default rate."""
        self.sampler.default_rate = bytes_per_s // 1500 // FULL_PORT_SAMPLES_PER_S

    def run(self, script):
        with self.entered():
            return subprocess.check_output(["sh", "-ec", script], text=True)

    def configure(self, *commands):
        for command in commands:
            if command == "sonic-clear ndp":
                self.neighsyncd.ignored.clear()
            else:
                run_command(self.databases.config, command)

    def start(self, *, stock=False):
        """With empty databases and ACL tables, as after a restart of the database container."""
        self.databases.start()
        self.asic.reset()
        self.orchagent = Orchagent(self.databases, self.asic, self.ports)
        self.databases.state.hset("ACL_STAGE_CAPABILITY_TABLE|INGRESS", "action_list",
                                  "PACKET_ACTION,REDIRECT_ACTION,MIRROR_INGRESS_ACTION")
        for port in self.ports:
            self.databases.config.hset(f"PORT|{port}", "admin_status", "up")
        self.configure(*STOCK, *([] if stock else set_up_commands(self.ports)))
        self.syncd.start()

        parts = [self.orchagent, *self.parts]
        self.stopping = threading.Event()
        pool = ThreadPoolExecutor(len(parts))
        self.running = [pool.submit(part.serve, self.stopping) for part in parts]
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
