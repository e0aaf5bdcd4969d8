# SPDX-License-Identifier: GPL-2.0-or-later
"""weft-lab, which is also ./dev lab: a topology that is left running to explore.

A keeper process holds the lab, as process 1 of a PID namespace, so that ending it ends all the
rest. Its network namespace has the cables and the management bridge, and no way out. Commands
enter its namespaces and find the nodes there.
"""
