# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes the page of results. Each figure with a target is in a cell, or is no worse than it."""
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple
from pathlib import Path
from typing import TypeVar

from bench.common.report import Figure
from bench.runner import catalog
from bench.runner.idle import Load
from bench.runner.machine import Machine
from bench.runner.records import Record

T = TypeVar("T")

BACKENDS = ("kernel", "emu", "sonic")
SYMBOLS = {">=": "≥", "<=": "≤"}
OPENING = """\
# Benchmarks

[`./dev bench all`](../tools/bench/README.md) wrote this page from commit {commit}.
It took {minutes:.0f} minutes on {machine}.
Other work took at most {load}.

A cell is the worst case of its row, and a baseline is from that same case. Where back ends differ
in baseline or target, both are given. `./dev bench NAME` prints every case.
"""


def grouped(items: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def worst(figures: list[Figure]) -> Figure:
    """In proportion to the targets, which may differ from case to case."""
    def badness(figure: Figure) -> tuple[bool, float, float]:
        over = (figure.value - figure.target.limit) / (figure.target.limit or 1)
        return not figure.met, over if figure.target.symbol == "<=" else -over, figure.value

    return max(figures, key=badness)


def number(figure: Figure, value: float) -> str:
    return format(value, f",{figure.spec}")


def measured(figure: Figure) -> str:
    return number(figure, figure.value) if figure.met else f"**{number(figure, figure.value)}**"


def distinct(texts: Iterable[str]) -> str:
    return " / ".join(dict.fromkeys(texts))


def target(figures: list[Figure]) -> str:
    return SYMBOLS[figures[0].target.symbol] + distinct(
        number(figure, figure.target.limit) for figure in figures)


def column(backend: str) -> str:
    return f"`{backend}`" if backend in BACKENDS else backend


def line(cells: list[str]) -> str:
    return " | ".join(cells).strip() + "\n"


def table(figures: list[Figure]) -> str:
    backends = list(grouped(figures, lambda figure: figure.backend))
    baselines = {figure.baseline_name for figure in figures if figure.baseline is not None}
    heading = ["Figure", *map(column, backends),
               *(["Baseline"] if len(baselines) > 1 else baselines), "Target"]
    text = line(heading) + "|".join(["---"] * len(heading)) + "\n"
    for row, family in grouped(figures, lambda figure: figure.row).items():
        cases = grouped(family, lambda figure: figure.backend)
        shown = {backend: worst(cases[backend]) for backend in backends if backend in cases}
        cells = [row[0].upper() + row[1:],
                 *(measured(shown[backend]) if backend in shown else "" for backend in backends)]
        if baselines:
            values = distinct(number(figure, figure.baseline) for figure in shown.values()
                              if figure.baseline is not None)
            is_named = values and len(baselines) > 1
            cells.append(f"{family[0].baseline_name}: {values}" if is_named else values)
        text += line([*cells, target(list(shown.values()))])
    return text


def misses(name: str, figures: list[Figure]) -> Iterator[str]:
    for family in grouped(figures, lambda figure: f"{figure.row} {figure.backend}").values():
        figure = worst(family)
        if figure.met:
            continue
        text = (f"- [`{name}`](#{name}), {column(figure.backend)}: {figure.row}: "
                f"{measured(figure)}, against {target([figure])}.")
        if len(family) > 1:
            is_ambiguous = sum(each.section == figure.section for each in family) > 1
            case = f"{figure.section}: {figure.name}" if is_ambiguous else figure.section
            text += (f" Missed in {sum(not each.met for each in family)} of {len(family)} cases,"
                     f" most in: {case}.")
        yield text + "\n"


def figures_of(records: list[Record]) -> list[Figure]:
    return [figure for record in records for figure in record.figures]


def chapter(name: str, records: list[Record]) -> Iterator[str]:
    yield f"## `{name}`\n"
    yield f"{catalog.summary(name)} [Method](../tools/bench/{name}.py).\n"
    # The back ends share a table. What stands in for one, such as the simulator, has its own.
    yield from map(table, grouped(
        figures_of(records), lambda each: "" if each.backend in BACKENDS else each.backend
    ).values())
    yield from (f"![{plot.caption}]({plot.file})\n" for record in records for plot in record.plots)


def render(records: list[Record], machine: Machine, commit: str) -> str:
    benchmarks = grouped(records, lambda record: record.name)
    met = [figure.met for figure in figures_of(records)]
    busiest = Load(*(max(each) for each in zip(*(astuple(record.load) for record in records))))
    return "\n".join(filter(None, [
        OPENING.format(commit=commit, machine=machine, load=busiest,
                       minutes=sum(record.seconds for record in records) / 60),
        "## Missed targets\n",
        f"{sum(met)} of {len(met)} figures meet their targets.\n",
        "".join(text for name, its in benchmarks.items() for text in misses(name, figures_of(its))),
        *(text for name, its in benchmarks.items() for text in chapter(name, its)),
    ]))


def write(path: Path, records: list[Record], machine: Machine, commit: str) -> None:
    path.write_text(render(records, machine, commit))
    for record in records:
        for plot in record.plots:
            path.with_name(plot.file).write_text(plot.svg)
