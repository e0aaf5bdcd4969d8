# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints each figure beside its baseline and its target, and keeps those that have a target."""
import os
from dataclasses import dataclass, field
from pathlib import Path

# In place of a back end, for figures that come from weft-sim.
SIMULATED = "Simulated"


class CannotMeasure(Exception):
    """Something that the benchmark needs is missing or broken."""


def from_dev(variable: str) -> Path:
    if variable not in os.environ:
        raise CannotMeasure(f"{variable} is not set: run this through ./dev bench")
    return Path(os.environ[variable])


def build_folder() -> Path:
    return from_dev("WEFT_BUILD")


@dataclass(frozen=True)
class Target:
    symbol: str
    limit: float

    def holds(self, value: float) -> bool:
        return value >= self.limit if self.symbol == ">=" else value <= self.limit


def at_least(limit: float) -> Target:
    return Target(">=", limit)


def at_most(limit: float) -> Target:
    return Target("<=", limit)


@dataclass(frozen=True)
class Figure:
    row: str
    backend: str
    section: str
    name: str
    value: float
    baseline_name: str
    baseline: float | None
    target: Target
    spec: str

    @property
    def met(self) -> bool:
        return self.target.holds(self.value)


@dataclass(frozen=True)
class Plot:
    file: str
    caption: str
    svg: str


@dataclass
class Report:
    figures: list[Figure] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    # The conditions that did not hold.
    doubts: list[str] = field(default_factory=list)
    _title: str = ""
    _baseline_name: str = ""
    _backend: str = ""

    @property
    def missed(self) -> int:
        return sum(not figure.met for figure in self.figures)

    def section(self, title: str, baseline: str = "Baseline", *, backend: str) -> None:
        self._title, self._baseline_name, self._backend = title, baseline, backend
        print(f"\n{title}")
        self._line("", "Measured", baseline, "Target", "")

    def figure(self, name: str, value: float, baseline: float | None = None,
               target: Target | None = None, spec: str = ".3f", *, row: str = "",
               backend: str = "") -> None:
        """A figure with no target is only printed. spec is a format, such as ".1%".

        One with a target also goes on the page, in the row of its name unless `row` gives another,
        and in the column of its section's back end unless `backend` does.
        """
        if target:
            self.figures.append(Figure(row or name.strip(), backend or self._backend, self._title,
                                       name.strip(), value, self._baseline_name, baseline, target,
                                       spec))
        self._print(name, value, baseline, target, spec)

    def condition(self, name: str, value: float, target: Target) -> None:
        """What must hold of the lab, and not of Weft, for the figures to mean anything."""
        self._print(name, value, None, target, ".3f")
        if not target.holds(value):
            self.doubts.append(f"{name} is {value:.3f}")

    def check_conditions(self) -> None:
        if self.doubts:
            raise CannotMeasure(f"{'; '.join(self.doubts)}: is the machine busy?")

    def plot(self, path: Path, caption: str) -> None:
        self.plots.append(Plot(path.name, caption, path.read_text()))
        print(f"  Drawn in {path}")

    def _print(self, name: str, value: float, baseline: float | None, target: Target | None,
               spec: str) -> None:
        wanted = verdict = ""
        if target:
            wanted = f"{target.symbol} {target.limit:{spec}}"
            verdict = "ok" if target.holds(value) else "MISSED"
        self._line(name, format(value, spec), "" if baseline is None else format(baseline, spec),
                   wanted, verdict)

    @staticmethod
    def _line(name: str, value: str, baseline: str, target: str, verdict: str) -> None:
        print(f"  {name:<50}{value:>10}{baseline:>12}{target:>12}  {verdict}".rstrip(), flush=True)
