# SPDX-License-Identifier: GPL-2.0-or-later
"""The options that mean the same in every benchmark."""
import argparse
from collections.abc import Collection

from lab.shaped import BACKENDS


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_backends(parser: argparse.ArgumentParser, supported: Collection[str] = BACKENDS) -> None:
    parser.add_argument("--backends", nargs="+", choices=supported, default=list(supported),
                        help="the default is $WEFT_BACKEND, or else all")


def add_parts(parser: argparse.ArgumentParser, parts: Collection[str]) -> None:
    parser.add_argument("--parts", "--scenarios", nargs="+", choices=parts, default=list(parts),
                        help="the default is $WEFT_BENCH_PARTS, with commas, or else all")
