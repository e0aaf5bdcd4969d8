# SPDX-License-Identifier: GPL-2.0-or-later
"""The figures of finished runs, kept as JSON for as long as their sources stay the same."""
import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.common.report import Figure, Plot, Target
from bench.runner import sources
from bench.runner.catalog import Run, default_runs
from bench.runner.idle import Load
from bench.runner.machine import Machine


@dataclass(frozen=True)
class Record:
    name: str
    seconds: float
    load: Load
    figures: list[Figure]
    plots: list[Plot]


class Store:
    def __init__(self, folder: Path, machine: Machine) -> None:
        self.folder = folder
        self.machine = machine
        self.digests: dict[str, str] = {}

    def note_sources(self, runs: list[Run]) -> None:
        """This comes before any run, as a later change to the sources would not have been built."""
        for name in {run.name for run in runs} - set(self.digests):
            self.digests[name] = sources.digest(name)

    def path(self, run: Run) -> Path:
        key = hashlib.sha256(f"{self.digests[run.name]} {self.machine!r}".encode()).hexdigest()
        words = [word for word in str(run).split() if not word.startswith("--")]
        return self.folder / f"{'-'.join(words)}.{key[:12]}.json"

    def has(self, run: Run) -> bool:
        return self.path(run).exists()

    def is_stale(self, name: str) -> bool:
        return sources.digest(name) != self.digests[name]

    def refusal(self, run: Run, record: Record) -> str | None:
        if run not in default_runs(run.name):
            return "its options are not the defaults"
        if not record.load.is_idle:
            return f"other work took {record.load}"
        if self.is_stale(run.name):
            return "its sources have changed since they were built"
        # Or else a benchmark could be repeated until it meets its targets.
        if self.has(run):
            return f"the first record stands, in {self.path(run)}"
        return None

    def save(self, run: Run, record: Record) -> None:
        """A machine that stops meanwhile leaves no half of a record."""
        self.folder.mkdir(exist_ok=True)
        partial = self.path(run).with_suffix(".partial")
        with partial.open("w") as file:
            json.dump(asdict(record), file, indent=1)
            file.flush()
            os.fsync(file)
        partial.replace(self.path(run))

    def load(self, run: Run) -> Record:
        data = json.loads(self.path(run).read_text())
        figures = [Figure(**each | {"target": Target(**each["target"])})
                   for each in data["figures"]]
        return Record(data["name"], data["seconds"], Load(**data["load"]), figures,
                      [Plot(**each) for each in data["plots"]])
