# SPDX-License-Identifier: GPL-2.0-or-later
"""Starts a lab, or enters the one that is up and carries a command out there."""

import argparse
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

from lab.explore import cables, frr, keeper, state, traffic
from lab.explore.options import DAY_S, design_of, parse
from lab.explore.rdma import rdma
from lab.explore.state import LOGS, PROGRAM, Lab
from lab.explore.watch import watch
from lab.relay import relay
from lab.station import OPERATOR, PAGE_PORTS
from lab.topology.generate import write_topology
from lab.topology.model import Refused
from lab.wait import wait_until

BOOT_TIMEOUT_S = 300


def interactive(argv: list[str]) -> int:
    # Ctrl-C is for the command that we run, and not for the nsenter that waits for it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return subprocess.call(argv)


def use_station(lab: Lab, options: argparse.Namespace) -> int:
    if not lab.station:
        raise Refused("this lab has no controller; give a node the label weft.role: controller")
    name, folder = lab.station
    if options.command == "weftctl":
        credentials = f"--credentials={folder}/operator/{OPERATOR}"
        return subprocess.call(lab[name].command("weftctl", credentials, *options.arguments))
    try:
        with suppress(KeyboardInterrupt):
            relay(lab[name], PAGE_PORTS["controller1"])
    except OSError as error:
        raise Refused(f"cannot serve the page: {error.strerror}") from None
    return 0


def run_traffic(lab: Lab, options: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    seconds = options.seconds or (DAY_S if options.background else 10)
    with ExitStack() as cleanup:
        keeper.record_pid(LOGS / f"traffic-{os.getpid()}.pid", str(os.getpid()), cleanup)
        if options.command == "tcp":
            traffic.tcp(lab, options.nodes, options.family, options.streams, seconds)
        else:
            rdma(lab, options.nodes, seconds)


def detach() -> None:
    """Returns in a child. The caller stays for the child's first line, and passes that on."""
    log = LOGS / f"traffic-{os.getpid()}.log"
    with open(log, "w") as output, open(os.devnull) as nothing:
        if not (child := os.fork()):
            os.setsid()
            for number, file in enumerate((nothing, output, output)):
                os.dup2(file.fileno(), number)
            return
    wait_until("the traffic to start", lambda: log.read_text().endswith("\n"), BOOT_TIMEOUT_S)
    if log.read_text().startswith(PROGRAM):
        os.waitpid(child, 0)
        sys.exit(log.read_text().rstrip())
    print(log.read_text(), end="")
    sys.exit(0)


def act(lab: Lab, options: argparse.Namespace) -> int:
    match options.command:
        case "vtysh":
            if lab[options.node].name not in lab.fabric.switches:
                raise Refused(f"{options.node} does not run FRR")
            return interactive(lab[options.node].inside("vtysh", *options.arguments))
        case "run":
            return interactive(lab[options.node].inside(*options.arguments or ["bash"]))
        case "page" | "weftctl":
            return use_station(lab, options)
        case "mode":
            frr.set_mode(lab, options.mode)
        case "fail":
            cables.fail(lab, lab.link_at(options.node, options.port))
        case "slow":
            cables.set_rate(lab, lab.link_at(options.node, options.port), options.rate)
        case "corrupt":
            cables.corrupt(lab, lab.link_at(options.node, options.port), options.percent)
        case "restore":
            cables.restore(lab, lab.link_at(options.node, options.port))
        case "send":
            traffic.send(lab, options.nodes, options.family)
        case "tcp" | "rdma":
            if options.background:
                detach()
            run_traffic(lab, options)
        case "stop":
            for pid in filter(None, map(keeper.live_pid, LOGS.glob("traffic-*.pid"))):
                keeper.end(pid, signal.SIGTERM)
        case "watch":
            with suppress(KeyboardInterrupt):
                watch(lab, options.nodes, options.once)
    return 0


def enter(options: argparse.Namespace, arguments: list[str]) -> None:
    pid = keeper.live_pid(keeper.LOCK)
    if pid is None or not state.RECORD.exists():
        raise Refused(f"no lab is up; start one with {PROGRAM}")
    argv = ["nsenter", f"--target={pid}", "--mount", "--pid"]
    argv += [] if options.command == "page" else ["--net"]
    os.environ["WEFT_LAB"] = str(state.STATE)
    # nsenter must wait for the command, which hears Ctrl-C for itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.execvp(argv[0], [*argv, *keeper.SELF, *arguments])


def main(arguments: list[str]) -> int:
    if arguments[:1] == [keeper.INSIDE]:
        options = parse(arguments[1:])
        if not options.command:
            keeper.keep(options)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        return act(state.load(), options)
    options = parse(arguments)
    if not options.command and options.write:
        print(f"Start it with: {PROGRAM} {write_topology(design_of(options), options.write)}")
    elif os.geteuid():
        raise Refused("this needs root, to make namespaces")
    elif not options.command:
        keeper.up(options, arguments)
    elif options.command == "down":
        keeper.down()
    else:
        enter(options, arguments)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except (Refused, AssertionError, OSError, subprocess.SubprocessError) as problem:
        sys.exit(f"{PROGRAM}: {problem}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
