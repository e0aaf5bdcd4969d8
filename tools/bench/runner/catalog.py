# SPDX-License-Identifier: GPL-2.0-or-later
"""The benchmarks, and the runs that each is recorded in."""
import argparse
import importlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

# In the order of the page.
NAMES = (
    "rdma", "streams", "collective", "elephants", "reaction", "measuring", "adapt", "fidelity",
    "failure", "lossy", "rdma_lossy", "planes", "pins", "shapes", "jobs", "placement", "on_call",
    "size", "reweight", "tables", "forward", "faults", "upgrade",
)
# Modules that are one part of a benchmark, and can be asked for by their own name.
ALIASES = {
    "pins_failure": ("pins", "failure"),
    "pins_scale": ("pins", "scale"),
    "placement_packets": ("placement", "packets"),
    "placement_scale": ("placement", "scale"),
}
VARIABLES = {"backends": "WEFT_BACKEND", "parts": "WEFT_BENCH_PARTS"}


def module(name: str) -> ModuleType:
    return importlib.import_module(f"bench.{name}")


def summary(name: str) -> str:
    """The first paragraph of its docstring."""
    return str(module(name).__doc__).strip().split("\n\n")[0]


def split_by(name: str) -> Sequence[str]:
    return getattr(module(name), "SPLIT_BY", ())


@dataclass(frozen=True)
class Run:
    name: str
    options: dict[str, Any]

    def __str__(self) -> str:
        """As it would be typed, if its other options are the defaults."""
        return " ".join([self.name, *(f"--{option} {self.options[option][0]}"
                                      for option in split_by(self.name))])


def chosen_runs(name: str, argv: Sequence[str], environment: Mapping[str, str]) -> list[Run]:
    """One for each mix of the values of the options in the module's SPLIT_BY."""
    if name in ALIASES:
        name, part = ALIASES[name]
        argv = [f"--parts={part}", *argv]
    parser = argparse.ArgumentParser(prog=f"./dev bench {name}", description=summary(name))
    if hasattr(module(name), "add_arguments"):
        module(name).add_arguments(parser)
    # These come first, so that the command line overrides them.
    implied = [word for option, variable in VARIABLES.items()
               if environment.get(variable) and parser.get_default(option)
               for word in (f"--{option}", *environment[variable].split(","))]
    options = vars(parser.parse_args([*implied, *argv]))
    mixes = itertools.product(*(options[option] for option in split_by(name)))
    return [Run(name, options | {option: [value] for option, value in zip(split_by(name), mix)})
            for mix in mixes]


def default_runs(name: str) -> list[Run]:
    return chosen_runs(name, [], {})
