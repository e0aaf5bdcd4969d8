# SPDX-License-Identifier: GPL-2.0-or-later
"""How busy the machine is with other work. Each load is in cores.

Before a run that is all processor time. During one it is the time of other processes, as the
kernel's own threads then work for the benchmark. Work outside a container shows only before.
"""
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

TICKS_PER_S = os.sysconf("SC_CLK_TCK")
PF_KTHREAD = 0x200000
BEFORE_S, SAMPLE_S = 2, 10
# A short burst hardly shows in the mean of a long run, but it spoils a worst case.
MOST_BEFORE, MOST_MEAN, MOST_PEAK, MOST_STOLEN = 0.15, 0.05, 0.3, 0.2


@dataclass(frozen=True)
class Load:
    before: float
    mean: float
    peak: float
    # What a hypervisor kept from this machine.
    stolen: float

    @property
    def is_idle(self) -> bool:
        return (self.before <= MOST_BEFORE and self.mean <= MOST_MEAN and self.peak <= MOST_PEAK
                and self.stolen <= MOST_STOLEN)

    def __str__(self) -> str:
        return (f"{self.before:.0%} of a core beforehand, {self.mean:.0%} on average and "
                f"{self.peak:.0%} in the busiest {SAMPLE_S} s, with {self.stolen:.0%} stolen")


@dataclass(frozen=True)
class Sample:
    """Seconds since the machine started."""

    at_s: float
    busy_s: float
    others_s: float
    stolen_s: float


def others_s() -> float:
    """A process's time includes that of its ended children, so short-lived ones count too."""
    parents, ticks = {}, {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError):
            fields = (path / "stat").read_bytes().rpartition(b")")[2].split()
            if not int(fields[6]) & PF_KTHREAD:
                parents[int(path.name)] = int(fields[1])
                ticks[int(path.name)] = sum(map(int, fields[11:15]))

    def is_ours(pid: int) -> bool:
        return pid == os.getpid() or pid in parents and is_ours(parents[pid])

    return sum(each for pid, each in ticks.items() if not is_ours(pid)) / TICKS_PER_S


def sample() -> Sample:
    user, nice, system, _, _, irq, softirq, stolen = (
        int(each) / TICKS_PER_S for each in Path("/proc/stat").read_text().split()[1:9])
    return Sample(time.monotonic(), user + nice + system + irq + softirq, others_s(), stolen)


def wait_until_idle(patience_s: float) -> float:
    """Returns the last load, which is too high if that time has run out."""
    end_s = time.monotonic() + patience_s
    while True:
        first = sample()
        time.sleep(BEFORE_S)
        last = sample()
        load = (last.busy_s - first.busy_s) / (last.at_s - first.at_s)
        if load <= MOST_BEFORE or last.at_s >= end_s:
            return load


def load_of(before: float, samples: list[Sample]) -> Load:
    # The sum falls when a process ends whose parent does not wait for it.
    used_s = [max(b.others_s - a.others_s, 0) for a, b in pairwise(samples)]
    span_s = max(samples[-1].at_s - samples[0].at_s, SAMPLE_S)
    return Load(before, sum(used_s) / span_s, max(used_s) / SAMPLE_S,
                (samples[-1].stolen_s - samples[0].stolen_s) / span_s)
