# SPDX-License-Identifier: GPL-2.0-or-later
"""A job's nine hosts fill 90% of 4 Mbit/s links. A slow host, a rival job, a lost downlink, a
miscabled uplink and a lossy link are put at random, for `weftctl job` to name.

There are three leaves and three spines, and each host sends one steady flow. The time runs until
the sentence is right. The slow host sends 20 to 45% as much. The lossy link loses 1 to 5%, and as
it carries only 320 packets a second, that takes longer to show than in `lossy`. The healthy job is
asked about for 30 s first.
"""
import argparse
import math
import random
import time
from collections import defaultdict
from statistics import median

from bench.common.options import add_backends, positive
from bench.common.report import Report, at_most
from lab.incidents import HEALTHY, JOB, Culprit, Scene, running_scene
from lab.wait import NotYet, eventually

LIMIT_S = 10
GIVE_UP_S = 30
HEALTHY_S = 30
SPLIT_BY = ("backends",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)
    parser.add_argument("--rounds", type=positive, default=3, help="of the five causes")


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
        report.section(f"{backend}: seconds to the right sentence, at worst", "Median",
                       backend=backend)
        for name in scene.incidents:
            report.figure(name, max(times_s[name]), median(times_s[name]), at_most(LIMIT_S), ".1f",
                          row="seconds to the right sentence, worst")
        report.figure(f"a healthy job is blamed, of {asked} times", blames, None, at_most(0), ".0f",
                      row="times that a healthy job is blamed")
