# SPDX-License-Identifier: GPL-2.0-or-later
"""Does one run in namespaces of its own, so that nothing of it is left to disturb the next."""
import argparse
import pickle
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from bench.common.report import CannotMeasure, Report
from bench.runner import catalog, idle
from bench.runner.records import Record

ISOLATED = "setpriv --pdeathsig KILL unshare --mount --pid --net --uts --kill-child --mount-proc"


def measure(run: catalog.Run, load_before: float) -> Record | None:
    """None if it failed, in which case it has printed why."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "pickle")
        file.write_bytes(pickle.dumps(run))
        samples = [idle.sample()]
        sys.stdout.flush()
        child = subprocess.Popen([*ISOLATED.split(), sys.executable, "-m", __name__, file])
        while child.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                child.wait(idle.SAMPLE_S)
            samples.append(idle.sample())
        if child.returncode:
            return None
        report = pickle.loads(file.read_bytes())
    return Record(run.name, samples[-1].at_s - samples[0].at_s, idle.load_of(load_before, samples),
                  report.figures, report.plots)


def main(file: Path) -> None:
    run, report = pickle.loads(file.read_bytes()), Report()
    options = [argparse.Namespace(**run.options)] if run.options else []
    try:
        catalog.module(run.name).measure(report, *options)
        report.check_conditions()
    except CannotMeasure as error:
        sys.exit(f"bench: {error}")
    file.write_bytes(pickle.dumps(report))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
