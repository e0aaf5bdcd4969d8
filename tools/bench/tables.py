# SPDX-License-Identifier: GPL-2.0-or-later
"""Bucket tables are fitted to budgets, beside exhaustive search and WCMP. Then 128 origins x 64
uplinks, with random weights from 1 to 4, go into a Tomahawk 4's table.

The seed is fixed, so the figures do not depend on the machine. In every method, each member has at
least one bucket. The small tables have 2 to 5 members and up to 14 buckets, with the WCMP paper's
2:2:3:5 among them. The random groups have 2 to 32 members, weights of 1 to 100, and 1 to 8 entries
a member. "WCMP" is this benchmark's own version of that paper's table fitting.
"""
import random
import subprocess
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, pairwise
from statistics import fmean

from bench.common.lone_shim import client, lone_switch, rig
from bench.common.report import Report, at_most, build_folder

Group = tuple[int, list[int]]  # a size, and weights

# weft-fit runs the code that the back ends share.
LIBRARY = "Any back end"
PAPER_WEIGHTS = [2, 2, 3, 5]
ORIGINS, UPLINKS = 128, 64


def oversubscription(counts: Sequence[int], weights: Sequence[int]) -> Fraction:
    count, weight = max(zip(counts, weights), key=lambda pair: pair[0] / pair[1])
    return Fraction(count * sum(weights), weight * sum(counts))


def fit(groups: list[Group]) -> list[tuple[Fraction, Fraction]]:
    """Weft's oversubscription in exactly each size, and in at most that size."""
    lines = "".join(f"{size} {' '.join(map(str, weights))}\n" for size, weights in groups)
    program = build_folder() / "tools/bench/weft-fit"
    output = subprocess.check_output(program, input=lines, text=True)
    results = []
    for (size, weights), line in zip(groups, output.splitlines(), strict=True):
        counts = list(map(int, line.split()))
        exact, within = counts[:len(weights)], counts[len(weights):]
        assert min(counts) > 0 and sum(within) <= size == sum(exact)
        results.append((oversubscription(exact, weights), oversubscription(within, weights)))
    return results


def search(size: int, weights: list[int]) -> Fraction:
    return min(oversubscription([b - a for a, b in pairwise((0, *cuts, size))], weights)
               for cuts in combinations(range(1, size), len(weights) - 1))


def wcmp(size: int, weights: list[int]) -> Fraction:
    """Scales the weights down to fit, adds the spare entries greedily, and keeps the best."""
    counts, reserved = weights, 0
    while sum(counts) > size:
        counts = [max(weight * (size - reserved) // sum(weights), 1) for weight in weights]
        reserved = max(counts.count(1), reserved + 1)
    counts = list(counts)
    best = oversubscription(counts, weights)
    while sum(counts) < size and best > 1:
        counts[min(range(len(counts)), key=lambda i: (counts[i] + 1) / weights[i])] += 1
        best = min(best, oversubscription(counts, weights))
    return best


def against_search(report: Report, chance: random.Random) -> None:
    small = [[chance.randint(1, 20) for _ in range(chance.randint(2, 5))] for _ in range(200)]
    tables = wrong = wrong_size = 0
    for weights in PAPER_WEIGHTS, *small:
        groups = [(size, weights) for size in range(len(weights), 15)]
        best = [search(*group) for group in groups]
        for position, (exact, within) in enumerate(fit(groups)):
            tables += 1
            wrong += exact != best[position]
            wrong_size += within != min(best[:position + 1])
    report.section(f"{tables} small tables, beside exhaustive search", "", backend=LIBRARY)
    row = f"of {tables:,} small tables, worse than exhaustive search"
    report.figure("not the best table of that size", wrong, None, at_most(0), "d", row=row)
    report.figure("not the best size up to that", wrong_size, None, at_most(0), "d", row=row)


def against_wcmp(report: Report, chance: random.Random) -> None:
    groups = []
    for _ in range(10_000):
        weights = [chance.randint(1, 100) for _ in range(chance.randint(2, 32))]
        groups.append((chance.randint(len(weights), 8 * len(weights)), weights))
    pairs = [(within, wcmp(*group)) for group, (_, within) in zip(groups, fit(groups))]
    report.section("10,000 random groups", "WCMP", backend=LIBRARY)
    report.figure("mean oversubscription", fmean(ours for ours, _ in pairs),
                  fmean(theirs for _, theirs in pairs))
    report.figure("better than WCMP", sum(ours < theirs for ours, theirs in pairs), spec="d")
    report.figure("worse than WCMP", sum(ours > theirs for ours, theirs in pairs),
                  target=at_most(0), spec="d", row="of 10,000 groups, worse than WCMP")


def in_a_tomahawk(report: Report, chance: random.Random) -> None:
    members = [(rig.ifindex(n % 4 + 1), f"10.0.{n % 4 + 1}.{n + 2}") for n in range(UPLINKS)]
    wanted = {origin: [chance.randint(10**6, 4 * 10**6) for _ in members]
              for origin in range(1, ORIGINS + 1)}
    with lone_switch() as switch:
        zebra = switch.start("--profile", "tomahawk4")
        zebra.apply(client.removal(client.path_set(1, [], [])),
                    *(client.removal(client.route(far)) for far in rig.FAR.values()),
                    *(client.path_set(origin, members, weights)
                      for origin, weights in wanted.items()))
        first = zebra.status().group_writes
        rig.wait_for(lambda: zebra.status().group_writes > first, "the first review", 60)
        reply = zebra.query(all_sets=True)

    errors = [float(oversubscription([member.buckets for member in state.groups[0].members],
                                     wanted[state.id])) for state in reply.sets]
    assert len(errors) == ORIGINS
    report.section(f"{ORIGINS} origins x {UPLINKS} uplinks, in weft-shim as a Tomahawk 4", "",
                   backend="emu")
    report.figure("mean oversubscription", fmean(errors), target=at_most(1.08))
    report.figure("worst", max(errors))
    report.figure("entries", sum(state.groups[0].size for state in reply.sets),
                  target=at_most(56_000), spec="d")
    report.figure("groups with no table", reply.shim.borrowing_groups, target=at_most(0), spec="d")


def measure(report: Report) -> None:
    chance = random.Random(1)
    against_search(report, chance)
    against_wcmp(report, chance)
    in_a_tomahawk(report, chance)
