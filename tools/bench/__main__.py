# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs one benchmark. Exits with 1 if it misses a target, and with 2 if it cannot be run."""
import argparse
import importlib
import pkgutil
import sys
import traceback
from pathlib import Path

from bench.common.report import CannotMeasure, Report


def main() -> int:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [m.name for m in modules if not m.ispkg and not m.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("name", choices=names)
    module = importlib.import_module(f"bench.{parser.parse_args(sys.argv[1:2]).name}")
    has_options = hasattr(module, "add_arguments")
    if has_options:
        module.add_arguments(parser)
    arguments = parser.parse_args()

    print(module.__doc__)
    report = Report()
    try:
        if has_options:
            module.measure(report, arguments)
        else:
            module.measure(report)
    except CannotMeasure as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    except Exception:
        # Python's own status for this is 1, which would read as a missed target.
        traceback.print_exc()
        return 2
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
