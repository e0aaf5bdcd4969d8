# SPDX-License-Identifier: GPL-2.0-or-later
"""How ./dev bench records, resumes, refuses and writes its page. Nothing here runs a fabric."""

import math
import pkgutil
import subprocess
import sys
from dataclasses import replace

import pytest

import bench
from bench.common.report import CannotMeasure, Plot, Report, at_least, at_most
from bench.runner import catalog, child, commands, idle, page, sources
from bench.runner.idle import Load, Sample
from bench.runner.machine import Machine
from bench.runner.records import Record, Store

MACHINE = Machine("Some CPU", 2, "6.1.0", "frr-10.3-abc")
IDLE, BUSY = Load(0.01, 0.01, 0.02, 0), Load(0.01, 0.5, 0.9, 0)
RUNS = catalog.default_runs("lossy")


def record_of(name, *cases, load=IDLE):
    """Each case is a section's title, a back end and a figure's arguments."""
    report = Report()
    for title, backend, *figure in cases:
        report.section(title, "ECMP", backend=backend)
        report.figure(*figure)
    return Record(name, 60, load, report.figures, report.plots)


class Bench:
    """Stands in for the machine and the measuring. `outcomes` are the next runs' loads."""

    def __init__(self, folder):
        self.folder, self.page = folder, folder / "benchmarks.md"
        self.outcomes, self.measured = [], []
        self.digest, self.load_before, self.value = "first", 0, 1

    def measure(self, run, _):
        self.measured.append(str(run))
        load = self.outcomes.pop(0) if self.outcomes else IDLE
        case = ("A case", run.options["backends"][0], "seconds", self.value, None, at_most(3))
        return load and record_of(run.name, case, load=load)

    def store(self, machine=MACHINE):
        return Store(self.folder / "records", machine)

    def run_all(self, machine=MACHINE):
        self.measured = []
        return commands.run_all(self.store(machine), RUNS, self.page)


@pytest.fixture
def rig(tmp_path, monkeypatch):
    made = Bench(tmp_path)
    monkeypatch.setattr(child, "measure", made.measure)
    monkeypatch.setattr(idle, "wait_until_idle", lambda _: made.load_before)
    monkeypatch.setattr(sources, "digest", lambda _: made.digest)
    monkeypatch.setattr(sources, "commit", lambda _: "1234abc")
    return made


def test_every_module_is_in_the_catalog():
    modules = {each.name for each in pkgutil.iter_modules(bench.__path__) if not each.ispkg}
    assert modules == {"__main__", *catalog.NAMES, *catalog.ALIASES}


@pytest.mark.parametrize("name", catalog.NAMES)
def test_a_benchmark_loads_and_describes_itself(name):
    summary = catalog.summary(name)
    assert summary.endswith(".") and 10 <= len(summary.split()) <= 50
    assert len(catalog.module(name).__doc__.split()) > len(summary.split()) + 15
    assert callable(catalog.module(name).measure)
    labels = [str(run) for run in catalog.default_runs(name)]
    assert len(set(labels)) == len(labels) > 0
    for label, run in zip(labels, catalog.default_runs(name)):
        assert catalog.chosen_runs(name, label.split()[1:], {}) == [run]


@pytest.mark.parametrize("name, argv, environment, wanted", [
    ("faults", [], {"WEFT_BACKEND": "kernel"}, ["faults --backends kernel"]),
    ("faults", ["--backends", "emu"], {"WEFT_BACKEND": "kernel"}, ["faults --backends emu"]),
    ("reweight", [], {"WEFT_BENCH_PARTS": "churn,wide"},
     ["reweight --parts churn", "reweight --parts wide"]),
    ("tables", [], {"WEFT_BENCH_PARTS": "churn"}, ["tables"]),
    ("streams", ["--scenarios", "uplinks"], {}, ["streams --parts uplinks"]),
    ("pins_scale", ["--backend", "emu"], {}, ["pins --parts scale --backends emu"]),
])
def test_runs_are_chosen_by_options_or_variables(name, argv, environment, wanted):
    assert list(map(str, catalog.chosen_runs(name, argv, environment))) == wanted


def test_sources_are_what_is_built_and_imported():
    def files(name):
        return {str(path.relative_to(sources.CHECKOUT)) for path in sources.files(name)}

    assert {"lib/core/findings.c", "tools/bench/tables.py", "tools/bench/fit/main.c",
            "topotests/shim/shim_switch.py"} <= files("tables")
    assert {"tools/bench/mpi/rank.py", "topotests/harness/sonic/psample.c"} <= files("collective")
    assert "docs/sonic.md" in files("streams")
    assert not [path for path in files("tables")
                if path.endswith(".md") or "/test_" in path or "/runner/" in path
                or path.startswith("docs/") or path == "tools/bench/lossy.py"]


def test_the_digest_follows_a_source(tmp_path, monkeypatch):
    source = tmp_path / "a.c"
    monkeypatch.setattr(sources, "CHECKOUT", tmp_path)
    monkeypatch.setattr(sources, "files", lambda _: {source})
    digests = []
    for text in "one", "two", "one":
        source.write_text(text)
        digests.append(sources.digest("tables"))
    assert digests[0] == digests[2] != digests[1]


def test_a_record_is_read_as_it_was_written(rig):
    record = replace(record_of("lossy", ("A case", "emu", "s", math.inf, 2, at_most(3), ".1f")),
                     plots=[Plot("a.svg", "A plot", "<svg/>")])
    store = rig.store()
    store.note_sources(RUNS)
    store.save(RUNS[0], record)
    assert store.load(RUNS[0]) == record and not store.has(RUNS[1])


def test_a_failed_run_leaves_no_page_and_alone_is_run_again(rig, capsys):
    rig.outcomes = [None, IDLE]
    assert rig.run_all() == 2 and not rig.page.exists()
    assert capsys.readouterr().out.endswith("machine\n  ./dev bench lossy --backends kernel\n")
    assert rig.run_all() == 0 and rig.measured == ["lossy --backends kernel"]
    assert "2 of 2 figures meet" in rig.page.read_text()


def test_a_missed_target_is_kept_and_not_tried_again(rig):
    rig.value = 4
    assert rig.run_all() == 1 and len(rig.measured) == 2
    rig.value = 1
    assert rig.run_all() == 1 and not rig.measured


def test_a_later_run_does_not_replace_a_miss(rig):
    rig.value = 4
    assert commands.run_one(rig.store(), RUNS) == 1
    rig.value = 1
    assert commands.run_one(rig.store(), RUNS) == 0
    assert rig.run_all() == 1


def test_records_are_of_one_machine_and_one_state_of_the_sources(rig):
    rig.run_all()
    rig.run_all(replace(MACHINE, cores=4))
    assert len(rig.measured) == 2
    rig.digest = "second"
    rig.run_all()
    assert len(rig.measured) == 2


def test_sources_that_change_during_a_run_void_it(rig, monkeypatch):
    def measure(*arguments):
        rig.digest = "second"
        return rig.measure(*arguments)

    monkeypatch.setattr(child, "measure", measure)
    store = rig.store()
    assert commands.run_all(store, RUNS, rig.page) == 2 and not any(map(store.has, RUNS))
    assert len(rig.measured) == 1


def test_sources_that_change_after_their_runs_leave_no_page(rig):
    store = rig.store()
    commands.run_one(store, RUNS)
    rig.digest = "second"
    assert commands.run_all(store, RUNS, rig.page) == 2 and not rig.page.exists()


@pytest.mark.parametrize("argv, load, left", [
    ([], IDLE, 0), (["--backends", "emu"], IDLE, 1), (["--abuse", "1"], IDLE, 2), ([], BUSY, 2),
])
def test_one_benchmark_records_only_default_runs_on_an_idle_machine(rig, argv, load, left):
    runs = catalog.chosen_runs("lossy", argv, {})
    rig.outcomes = [load] * len(runs)
    assert commands.run_one(rig.store(), runs) == 0
    rig.run_all()
    assert len(rig.measured) == left


@pytest.mark.parametrize("outcomes, status", [([BUSY], 0), ([BUSY, BUSY], 2)])
def test_a_disturbed_run_is_repeated_once(rig, outcomes, status):
    rig.outcomes = list(outcomes)
    assert rig.run_all() == status and rig.page.exists() == (status == 0)
    assert rig.measured == ["lossy --backends kernel"] * 2 + ["lossy --backends emu"]


def test_nothing_starts_on_a_busy_machine(rig):
    rig.load_before = 0.9
    with pytest.raises(CannotMeasure, match="90%"):
        rig.run_all()
    assert not rig.measured


@pytest.mark.parametrize("burst_s, is_idle", [(1, True), (8, False)])
def test_a_burst_of_other_work_shows_in_a_long_run(burst_s, is_idle):
    samples = [Sample(10 * n, 0, burst_s * (n > 50), 0) for n in range(100)]
    assert idle.load_of(0, samples).is_idle == is_idle


def test_other_work_is_what_does_not_descend_from_the_runner():
    """In namespaces of their own, a runner spins in a child, and then a stranger does."""
    spin = f"{sys.executable} -c 'import time\nwhile time.process_time() < 0.5: pass'"
    ask = (f"{sys.executable} -c 'import subprocess, sys; from bench.runner.idle import others_s; "
           "subprocess.run(sys.argv[1], shell=True); print(others_s())' \"$0\"")
    ours, theirs = map(float, subprocess.check_output(
        [*child.ISOLATED.split(), "sh", "-ec", f"{ask}; {ask.replace('$0', 'true')}; exit", spin],
    ).split())
    assert ours < 0.2 and theirs > 0.45


def test_a_condition_that_fails_voids_the_run():
    report = Report()
    report.condition("capacity", 0.95, at_least(0.93))
    report.check_conditions()
    report.condition("capacity", 0.5, at_least(0.93))
    with pytest.raises(CannotMeasure, match="capacity is 0.500"):
        report.check_conditions()
    assert not report.figures


def test_the_page_has_the_worst_of_each_row_and_every_miss(tmp_path):
    lossy = record_of(
        "lossy",
        ("Small", "kernel", "loss", 2, 100, at_most(3), "d"),
        ("Large", "kernel", "loss", 1500, 4000, at_most(3), "d"),
        ("Small", "emu", "loss", 1, 110, at_most(3), "d"),
        ("Small", "emu", "goodput", 0.99, 0.7, at_least(0.9), ".2f"),
        ("Large", "emu", "goodput", 0.93, 0.6, at_least(0.9), ".2f"),
        ("Small", "emu", "only printed", 7),
    )
    # The larger figure is within its own target, and the smaller is not.
    size = record_of("size", ("Wide", "emu", "CPU", 9, None, at_most(10), "d"),
                     ("Deep", "emu", "CPU", 6, None, at_most(5), "d"),
                     ("Deep", "Simulated", "ratio", math.nan, None, at_most(1)))
    size = replace(size, plots=[Plot("a.svg", "A plot", "<svg/>")])
    page.write(tmp_path / "page.md", [lossy, size], MACHINE, "1234abc")

    text = (tmp_path / "page.md").read_text()
    assert text.count("1234abc") == text.count("2 cores of Some CPU, Linux 6.1.0") == 1
    assert text.split("## ")[1].splitlines() == [
        "Missed targets", "", "5 of 8 figures meet their targets.", "",
        "- [`lossy`](#lossy), `kernel`: loss: **1,500**, against ≤3. "
        "Missed in 1 of 2 cases, most in: Large.",
        "- [`size`](#size), `emu`: CPU: **6**, against ≤5. Missed in 1 of 2 cases, most in: Deep.",
        "- [`size`](#size), Simulated: ratio: **nan**, against ≤1.000.", "",
    ]
    assert ("[Method](../tools/bench/lossy.py).\n\n"
            "Figure | `kernel` | `emu` | ECMP | Target\n"
            "---|---|---|---|---\n"
            "Loss | **1,500** | 1 | 4,000 / 110 | ≤3\n"
            "Goodput |  | 0.93 | 0.60 | ≥0.90\n") in text
    assert "printed" not in text
    assert "![A plot](a.svg)" in text and (tmp_path / "a.svg").read_text() == "<svg/>"
