# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs one benchmark, or all of them to write docs/benchmarks.md.

Exits with 1 if a target is missed, and with 2 if something cannot be measured.
"""
import argparse
import os
import sys
import traceback

from bench.common.report import CannotMeasure, from_dev
from bench.runner import catalog, commands
from bench.runner.machine import this_machine
from bench.runner.records import Store
from bench.runner.sources import CHECKOUT


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("name", choices=["all", *catalog.NAMES, *catalog.ALIASES])
    name = parser.parse_args(sys.argv[1:2]).name
    store = Store(from_dev("WEFT_CACHE") / "bench", this_machine())
    if name != "all":
        return commands.run_one(store, catalog.chosen_runs(name, sys.argv[2:], os.environ))

    parser.add_argument("--missing", action="store_true",
                        help="list the runs that have no record, and measure nothing")
    runs = [run for each in catalog.NAMES for run in catalog.default_runs(each)]
    if parser.parse_args().missing:
        return commands.list_missing(store, runs)
    return commands.run_all(store, runs, CHECKOUT / "docs/benchmarks.md")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CannotMeasure as error:
        print(f"bench: {error}", file=sys.stderr)
    except Exception:
        # Python's own status for this is 1, which would read as a missed target.
        traceback.print_exc()
    sys.exit(2)
