# SPDX-License-Identifier: GPL-2.0-or-later
"""The command line."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from lab.explore.state import PROGRAM
from lab.topology.generate import Design
from lab.topology.model import BACKENDS, MAX_NODES, Refused
from lab.topology.rates import DEFAULT_MBITS, parse_rate

BACKEND = os.environ.get("WEFT_BACKEND", "kernel")
MODES = ("capacity", "dynamic", "static", "off")
SHAPE = ("leaves", "spines", "links", "hosts")
DAY_S = 86400

USAGE = """\
Usage: %(prog)s [FILE] [OPTION...]
  or:  %(prog)s COMMAND [--help] [ARGUMENT...]

Runs a containerlab topology, or a leaf-spine fabric, in namespaces."""

COMMANDS = {
    "vtysh": "open vtysh on a switch",
    "run": "run a command, or a shell, on a node",
    "mode": "set the mode of every switch",
    "fail": "cut a link",
    "slow": "give a link another rate",
    "corrupt": "make a link lose packets",
    "restore": "undo fail, slow and corrupt",
    "send": "send a packet of many flows, and draw their shares",
    "tcp": "run iperf3 between pairs of nodes",
    "rdma": "run ib_write_bw on Soft-RoCE between two hosts",
    "stop": "end the traffic that was started",
    "watch": "show each link's load",
    "page": "serve the controller's page on this machine's loopback",
    "weftctl": "ask the controller",
    "down": "end the lab, and remove its files",
}


def whole(most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.strip().isdecimal() or not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not a number from 1 to {most}")
        return int(text)

    return parse


def rate(text: str) -> int:
    try:
        return parse_rate(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def percent(text: str) -> float:
    value = float(text.removesuffix("%"))
    if not 0 < value <= 100:
        raise argparse.ArgumentTypeError(f"{text} is not above 0% and up to 100%")
    return value


def start_parser() -> argparse.ArgumentParser:
    listing = "".join(f"  {name:10}{text}\n" for name, text in COMMANDS.items())
    parser = argparse.ArgumentParser(
        PROGRAM, usage=argparse.SUPPRESS, description=USAGE,
        epilog=f"commands:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("file", nargs="?", type=Path, metavar="FILE", help="a containerlab topology file")
    add("--leaves", type=whole(MAX_NODES), metavar="N", help="2 by default")
    add("--spines", type=whole(MAX_NODES), metavar="N", help="4 by default")
    add("--links", type=lambda text: [whole(9)(each) for each in text.split(",")],
        metavar="N[,N...]", help="from a leaf to each spine, for all leaves or for each: "
        "1 by default, and 1,4 if no shape is given")
    add("--hosts", type=whole(MAX_NODES), metavar="N", help="on each leaf; 1 by default")
    add("--rate", type=rate, default=DEFAULT_MBITS,
        help=f"of links that are given none; {DEFAULT_MBITS}M by default")
    add("--mode", choices=MODES, help="of every switch; by default the file's, or capacity")
    add("--backend", choices=BACKENDS, help="of every switch; by default the file's, or kernel")
    add("--write", type=Path, metavar="FOLDER", help="write the fabric's files, and start nothing")
    parser.set_defaults(command=None)
    return parser


def command_parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"{PROGRAM} {name}", description=COMMANDS[name])
    parser.set_defaults(command=name)
    add = parser.add_argument
    if name in ("vtysh", "run"):
        add("node")
        add("arguments", nargs=argparse.REMAINDER, default=[])
    if name in ("fail", "slow", "corrupt", "restore"):
        add("node")
        add("port")
    if name == "slow":
        add("rate", type=rate, help="such as 5M")
    if name == "corrupt":
        add("percent", type=percent, nargs="?", default=1.0, help="lost each way; 1 by default")
    if name == "mode":
        add("mode", choices=MODES)
    if name == "send":
        add("nodes", nargs="*", metavar="FROM TO", help="by default, hosts on different switches")
    if name == "tcp":
        add("nodes", nargs="+", metavar="FROM TO")
        add("--streams", type=whole(128), default=4, metavar="N", help="a pair has 4 by default")
    if name == "rdma":
        add("nodes", nargs=2, metavar="HOST")
    if name in ("send", "tcp"):
        add("-6", dest="family", action="store_const", const=6, default=4, help="over IPv6")
    if name in ("tcp", "rdma"):
        add("--seconds", type=whole(DAY_S), metavar="N", help="10 by default")
        add("--background", action="store_true", help="return, and go on until \"stop\"")
    if name == "watch":
        add("nodes", nargs="*", metavar="NODE", help="only the links of these")
        add("--once", action="store_true", help="measure for a second, and return")
    return parser


def parse(arguments: list[str]) -> argparse.Namespace:
    if arguments[:1] == ["weftctl"]:
        return argparse.Namespace(command="weftctl", arguments=arguments[1:])
    if arguments and arguments[0] in COMMANDS:
        return command_parser(arguments[0]).parse_args(arguments[1:])
    parser = start_parser()
    options = parser.parse_args(arguments)
    for name in (*SHAPE, "write"):
        if options.file and getattr(options, name):
            parser.error(f"--{name} is for a fabric that has no file")
    if options.file and not options.file.exists():
        parser.error(f"{options.file} is neither a file nor a command")
    return options


def design_of(options: argparse.Namespace) -> Design:
    links = options.links or ([1] if any(getattr(options, name) for name in SHAPE) else [1, 4])
    leaves = options.leaves or max(2, len(links))
    if len(links) not in (1, leaves):
        raise Refused(f"--links has {len(links)} numbers for {leaves} leaves")
    return Design(options.spines or 4, links * (leaves // len(links)), options.hosts or 1,
                  options.rate, options.mode or "capacity", options.backend or BACKEND)
