# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds a lab fabric out of FRR's Topogen routers."""

import os
import select
import signal
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from unittest import mock

from lib.topogen import Topogen, TopoRouter, set_topogen

from lab import vty
from lab.config import frr_conf
from lab.network import Network
from lab.node import CommandFailed, Node, stop
from lab.wait import TIMEOUT_S, eventually

DAEMONS = ("mgmtd", "zebra", "staticd", "bgpd")
# Daemons keep log buffers in /var/tmp/frr by process id, and concurrent runs reuse those ids.
PRIVATE_FOLDERS = [*TopoRouter.PRIVATE_DIRS, "/var/tmp/frr"]
# Four at once are a flapping link, and bgpd may hear of one late.
FAILURES_TO_FORGIVE = 2


class Router(Node):
    """A switch whose daemons a test can stop and start."""

    def __init__(self, gear, switch):
        super().__init__(gear.name, gear.net.pid, Path(gear.gearlogdir))
        self.gear = gear
        self.switch = switch
        self.has_weft = switch.weft
        self.shim = None
        self.is_paused = False

    @cached_property
    def shim_options(self):
        """A test may replace them."""
        return ["--backend", self.switch.backend, *self.switch.daemon_options("weft-shim")]

    def boot(self, config):
        daemons = [
            (TopoRouter.RD_ZEBRA, " ".join(self.switch.daemon_options("zebra"))),
            (TopoRouter.RD_BGP, " ".join(self.switch.daemon_options("bgpd"))),
        ]
        # FRR's harness cannot copy from a path with a space in it.
        copy = self.logs / "boot.conf"
        copy.write_text(Path(config).read_text())
        self.gear.load_frr_config(str(copy), daemons)
        self.gear.start()

    def start_shim(self):
        assert self.shim is None
        env = [f"{name}={value}" for name, value in self.switch.shim_environment.items()]
        self.shim = self.start("env", *env, "weft-shim", *self.shim_options, log="weft-shim.out")

    def stop_shim(self, *, kill=False):
        shim, self.shim = self.shim, None
        if kill:
            shim.kill()
            shim.wait()
        else:
            assert stop(shim) == 0, f"{self.name}: weft-shim did not exit cleanly"

    def daemon_pid(self, daemon):
        return int(self.path(f"/run/frr/{daemon}.pid").read_text())

    def stop_daemon(self, daemon, *, kill=False):
        process = os.pidfd_open(self.daemon_pid(daemon))
        try:
            signal.pidfd_send_signal(process, signal.SIGKILL if kill else signal.SIGTERM)
            assert select.select([process], [], [], TIMEOUT_S)[0], f"{daemon} does not exit"
        finally:
            os.close(process)

    @contextmanager
    def daemons_paused(self, *daemons):
        pids = [self.daemon_pid(daemon) for daemon in daemons]
        try:
            self.is_paused = True
            for pid in pids:
                os.kill(pid, signal.SIGSTOP)
            yield
        finally:
            self.is_paused = False
            for pid in pids:
                os.kill(pid, signal.SIGCONT)

    def start_daemon(self, *daemons):
        """As FRR's init script does it: start the daemons, then replay the saved configuration."""
        self.gear.net.startRouterDaemons(list(daemons))
        self.run("vtysh", "--boot")

    def show(self, what):
        """Asks bgpd directly, which is far cheaper. vtysh gets the rest, and what is refused."""
        if what.startswith(("fabric ", "bgp ")):
            with suppress(CommandFailed, ValueError):
                return vty.show(self.path("/run/frr/bgpd.vty"), what)
        return super().show(what)

    def answers(self, daemon):
        with suppress(CommandFailed):
            vty.execute(self.path(f"/run/frr/{daemon}.vty"))
            return True
        return False

    def dead_daemons(self):
        dead = [daemon for daemon in DAEMONS if not self.answers(daemon)]
        return dead + ["weft-shim"] * (self.shim is not None and self.shim.poll() is not None)

    def configure_bgp(self, *lines):
        self.configure("router bgp", *lines)

    @contextmanager
    def bgp_configured(self, *lines):
        """Adds lines to "router bgp", and takes them out again with their "no" forms."""
        self.configure_bgp(*lines)
        try:
            yield
        finally:
            self.configure_bgp(*(f"no {line}" for line in reversed(lines)))

    def running_config(self):
        return self.vtysh("show running-config")


class Topology(Network):
    def __init__(self, fabric, nodes):
        super().__init__(fabric, nodes)
        self.failures = Counter()

    def set_link(self, node, port, *, up):
        """Tests share a fabric, and their failures must not add up to a flapping link."""
        near = self.fabric.port(node, port)
        cable = frozenset((near, self.fabric.far_end(near)))
        self.failures[cable] += not up
        switches = [end.node for end in cable if end.node in self.fabric.switches]
        if (up and self.failures[cable] >= FAILURES_TO_FORGIVE
                and not any(self[name].is_paused for name in switches)):
            self.forgive_flaps(*switches)
            del self.failures[cable]
        super().set_link(node, port, up=up)

    def wait_until_converged(self):
        eventually(self.check_converged)

    def dead_daemons(self):
        switches = self.fabric.switches
        return [f"{name}: {daemon}" for name in switches for daemon in self[name].dead_daemons()]

    @contextmanager
    def port_speeds(self, switch, gbits_by_port):
        def configure(speeds):
            for port, gbits in speeds.items():
                self[switch].configure(f"interface {port}", f"bandwidth {gbits * 1000}")

        configure(gbits_by_port)
        try:
            yield
        finally:
            configure({port: self.fabric.port(switch, port).gbits for port in gbits_by_port})


def readlink_once_unshared(path, readlink=os.readlink, **options):
    """munet takes any namespace but its parent's for a new node's own, ours too, where a slow
    node has not yet left. It tries again after an OSError."""
    link = readlink(path, **options)
    kind = os.path.basename(path)
    if kind in ("mnt", "net", "uts") and link == readlink(f"/proc/self/ns/{kind}"):
        raise OSError(f"{path} is still ours")
    return link


@mock.patch("os.readlink", readlink_once_unshared)
def add_gear(tgen, fabric):
    for name in fabric.switches:
        tgen.add_router(name, private_mounts=PRIVATE_FOLDERS)
    for name in fabric.hosts:
        tgen.add_host(name, None, None)
        # The harness would give it one IPv4 address. Network.prepare() gives it all it needs.
        tgen.net.host_params[name] = {}
    for a, b in fabric.cables:
        tgen.add_link(tgen.gears[a.node], tgen.gears[b.node], a.name, b.name)


def config_file(fabric, router, folder):
    """SWITCH/frr.conf beside the test if there is one, or else the lab's usual configuration."""
    path = folder / router.name / "frr.conf"
    if not path.exists():
        path = router.logs / "frr.conf"
        path.write_text(frr_conf(fabric, router.name))
    return path


def stop_shim(router):
    if router.shim:
        router.stop_shim()


@contextmanager
def running(fabric, module):
    """The module may name switches in WITHOUT_SHIM, and define prepare(network)."""
    # That sets a node's sysctls with some fifty processes. Network.prepare() needs none.
    with mock.patch("lib.topotest.fix_netns_limits"):
        tgen = Topogen(lambda tgen: add_gear(tgen, fabric), module.__name__)
    with ExitStack() as cleanup:
        cleanup.callback(set_topogen, None)
        cleanup.callback(tgen.stop_topology)
        tgen.start_topology()

        routers = {name: Router(tgen.gears[name], s) for name, s in fabric.switches.items()}
        hosts = {
            name: Node(name, tgen.net[name].pid, Path(tgen.gears[name].gearlogdir))
            for name in fabric.hosts
        }
        network = Topology(fabric, routers | hosts)
        network.prepare()
        if hasattr(module, "prepare"):
            module.prepare(network)

        for name, router in routers.items():
            router.boot(config_file(fabric, router, Path(module.__file__).parent))
            cleanup.callback(stop_shim, router)
            if router.has_weft and name not in getattr(module, "WITHOUT_SHIM", ()):
                router.start_shim()
        yield network
