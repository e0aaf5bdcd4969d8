# SPDX-License-Identifier: GPL-2.0-or-later
"""How soon "weftctl job" names each of five causes, which are put at random."""
import argparse
import math
import random
import time
from collections import defaultdict
from statistics import median

from bench.common.report import Report, at_most
from lab.incidents import HEALTHY, JOB, Culprit, Scene, running_scene
from lab.shaped import BACKENDS
from lab.wait import NotYet, eventually

LIMIT_S = 10
GIVE_UP_S = 30
HEALTHY_S = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--rounds", type=int, default=3, help="of the five causes")


def seconds_to_blame(scene: Scene, culprit: Culprit, since_s: float) -> float:
    try:
        eventually(lambda: scene.check_blames(culprit), GIVE_UP_S)
    except NotYet as error:
        print(f"  {error}")
        return math.inf
    return time.monotonic() - since_s


def false_blames(scene: Scene) -> tuple[int, int]:
    """And how many times it was asked."""
    causes, until_s = [], time.monotonic() + HEALTHY_S
    while time.monotonic() < until_s:
        causes.append(scene.station.ask("job", JOB)["cause"])
        time.sleep(0.2)
    return sum(cause != HEALTHY.cause for cause in causes), len(causes)


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for backend in arguments.backends:
        times_s = defaultdict(list)
        with running_scene(backend) as scene:
            blames, asked = false_blames(scene)
            names = list(scene.incidents) * arguments.rounds
            for name in random.sample(names, len(names)):
                scene.wait_until_healthy()
                start_s = time.monotonic()
                with scene.incidents[name]() as culprit:
                    times_s[name].append(seconds_to_blame(scene, culprit, start_s))
        report.section(f"{backend}: seconds to the right sentence, at worst", baseline="Median")
        for name in scene.incidents:
            report.figure(name, max(times_s[name]), median(times_s[name]), at_most(LIMIT_S), ".1f")
        report.figure(f"a healthy job is blamed, of {asked} times", blames, None, at_most(0), ".0f")
