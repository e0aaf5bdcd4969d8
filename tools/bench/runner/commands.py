# SPDX-License-Identifier: GPL-2.0-or-later
"""What "./dev bench NAME" and "./dev bench all" do. Each returns the exit status."""
from pathlib import Path

from bench.common.report import CannotMeasure
from bench.runner import catalog, child, idle, page, sources
from bench.runner.catalog import Run
from bench.runner.records import Record, Store

# One benchmark waits only for the last run's namespaces to go, and then runs on a busy machine too.
SHORT_PATIENCE_S, PATIENCE_S = 6, 600
ATTEMPTS = 2


def attempt(store: Store, run: Run, load_before: float) -> Record | None:
    record = child.measure(run, load_before)
    if record and (reason := store.refusal(run, record)):
        print(f"\nNot recorded for the page: {reason}.")
    elif record:
        store.save(run, record)
    return record


def verdict(records: list[Record]) -> int:
    """A run that checked nothing has not passed."""
    met = [figure.met for record in records for figure in record.figures]
    print(f"\n{sum(met)} of {len(met)} targets met")
    return 0 if met and all(met) else 1


def run_one(store: Store, runs: list[Run]) -> int:
    store.note_sources(runs)
    print(catalog.module(runs[0].name).__doc__)
    records = []
    for run in runs:
        record = attempt(store, run, idle.wait_until_idle(SHORT_PATIENCE_S))
        if not record:
            return 2
        records.append(record)
    return verdict(records)


def list_missing(store: Store, runs: list[Run]) -> int:
    store.note_sources(runs)
    missing = [run for run in runs if not store.has(run)]
    print(f"\n{len(missing)} of {len(runs)} runs have no record from these sources on this machine")
    for run in missing:
        print(f"  ./dev bench {run}")
    return 2 if missing else 0


def record_when_idle(store: Store, run: Run) -> None:
    """Only other work is a reason to repeat a run. A missed target is not."""
    for _ in range(ATTEMPTS):
        load = idle.wait_until_idle(PATIENCE_S)
        if load > idle.MOST_BEFORE:
            raise CannotMeasure(f"after {PATIENCE_S} s, other work still takes {load:.0%} of a "
                                "core. Run this again when the machine is idle, and it resumes.")
        record = attempt(store, run, load)
        if not record or record.load.is_idle:
            return


def run_all(store: Store, runs: list[Run], path: Path) -> int:
    store.note_sources(runs)
    for number, run in enumerate(runs, 1):
        if not store.has(run) and not store.is_stale(run.name):
            print(f"\n== {number} of {len(runs)}: {run}", flush=True)
            record_when_idle(store, run)
    if stale := sorted(filter(store.is_stale, {run.name for run in runs})):
        print(f"\n{path} is not written, as the sources of {', '.join(stale)} have changed since "
              "they were built. Run this again, and it resumes.")
        return 2
    if not all(map(store.has, runs)):
        print(f"\n{path} is not written.")
        return list_missing(store, runs)

    records = [store.load(run) for run in runs]
    page.write(path, records, store.machine, sources.commit({run.name for run in runs}))
    print(f"\nWrote {path}")
    return verdict(records)
