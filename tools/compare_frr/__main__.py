# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs FRR's own topotests with no mode, and with capacity mode forced on in every router.

Exits 1 if a test's result differs and no reason is known, or if a router lacked the mode.
"""

import argparse
import hashlib
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from compare_frr.modules import FOLDERS, PATCH_TESTS, Module, find_modules
from compare_frr.side import Side
from compare_frr.verdict import Comparison, summary
from topotests.harness import uml

PREFIX = Path(os.environ["WEFT_PREFIX"])


def parse() -> tuple[argparse.Namespace, list[Module]]:
    parser = argparse.ArgumentParser(prog="./dev compare-frr", description=__doc__)
    add = parser.add_argument
    add("folders", nargs="*", metavar="FOLDER", help="in FRR's tests/topotests, or a module in one")
    add("--unpatched", action="store_true", help="compare unpatched FRR with ours, with no mode")
    add("--jobs", type=int, default=1, help="modules at a time, on each side")
    add("--minutes", type=float, default=float("inf"), help="start no module after this long")
    add("--no-pim", action="store_true", help="leave out the modules that need pimd")
    add("--no-uml", action="store_true", help="leave out those that need user-mode Linux")
    add("--results", type=Path, metavar="FOLDER", help="keep results there, whatever the build")
    add("--again", action="store_true", help="run modules that have a result too")
    # For ./dev, which builds only what is needed.
    add("--list-builds", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()

    for pattern in arguments.folders:
        if not find_modules(pattern):
            parser.error(f"FRR has no topotests in {pattern}")
    paths = (path for pattern in arguments.folders or FOLDERS for path in find_modules(pattern))
    wanted = (path for path in paths if arguments.folders or path not in PATCH_TESTS)
    return arguments, [Module(path) for path in dict.fromkeys(wanted)]


def obstacle(module: Module, arguments: argparse.Namespace) -> str | None:
    if module.lacks:
        return f"needs {module.lacks}"
    if module.needs_helpers and arguments.no_pim:
        return "needs PIM"
    if module.needs_uml and (arguments.no_uml or not shutil.which(uml.KERNEL)):
        return "needs user-mode Linux"
    return None


def results_of_this_build() -> Path:
    programs = ["bin/weft-shim", "lib/frr/bgpd", "lib/frr/zebra", "lib/frr/modules/*_weft.so"]
    digest = hashlib.sha256(os.environ.get("WEFT_BACKEND", "").encode())
    for path in sorted(path for pattern in programs for path in PREFIX.glob(pattern)):
        digest.update(path.read_bytes())
    return Path(os.environ["WEFT_RESULTS"], digest.hexdigest()[:12])


def prepare_sides(modules: list[Module], unpatched: bool) -> tuple[Side, Side]:
    folder = Path(tempfile.mkdtemp(prefix="weft-compare."))
    # The daemons write there as the user frr.
    folder.chmod(0o755)
    print(f"Logs are in {folder}", flush=True)
    helpers = os.environ.get("WEFT_HELPER_PREFIX")

    def side(name: str, prefix: Path, mode: str | None) -> Side:
        made = Side(prefix, mode, folder / name, Path(helpers) if helpers else None)
        made.prepare(modules)
        return made

    idle = side("no-mode", PREFIX, "off")
    if unpatched:
        return side("unpatched", Path(os.environ["WEFT_STOCK_PREFIX"]), None), idle
    return idle, side("capacity", PREFIX, "capacity")


def compare(module: Module, sides: tuple[Side, Side]) -> Comparison:
    """These tests wait for fixed times, so a difference must show twice to count."""
    for _ in range(2):
        with ThreadPoolExecutor() as pool:
            before, after = pool.map(Side.run, sides, (module, module))
        comparison = Comparison(module.name, before, after, str(sides[1].mode))
        if comparison.verdict != "DIFFERS":
            break
    if comparison.verdict.startswith("same"):
        for run in (before, after):
            shutil.rmtree(run["logs"])
    return comparison


def main() -> int:
    arguments, modules = parse()
    obstacles = {module: obstacle(module, arguments) for module in modules}
    modules = [module for module in modules if not obstacles[module]]
    if arguments.list_builds:
        helpers = any(module.needs_helpers for module in modules)
        print("helpers" * helpers, "stock" * arguments.unpatched)
        return 0

    results = arguments.results or results_of_this_build()
    results /= "unpatched" if arguments.unpatched else "capacity"
    print(f"Results are kept in {results}")
    os.environ["TOPOTESTS_KEEP_HOST_SYSCTLS"] = "1"
    sides = prepare_sides(modules, arguments.unpatched)
    deadline = time.monotonic() + 60 * arguments.minutes

    def settle(module: Module) -> Comparison | None:
        kept = (results / module.name).with_suffix(".json")
        if kept.exists() and not arguments.again:
            comparison = Comparison(**json.loads(kept.read_text()))
        elif time.monotonic() > deadline:
            obstacles[module] = "no time was left"
            return None
        else:
            comparison = compare(module, sides)
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(asdict(comparison), indent=1))
        print("\n".join(comparison.lines()), flush=True)
        return comparison

    with ThreadPoolExecutor(arguments.jobs) as pool:
        comparisons = [each for each in pool.map(settle, modules) if each]
    print("", *summary(comparisons, Counter(filter(None, obstacles.values()))), sep="\n")
    has_failed = any(each.verdict.isupper() for each in comparisons)
    return int(has_failed or not any(each.matched for each in comparisons))


sys.exit(main())
