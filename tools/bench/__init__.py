# SPDX-License-Identifier: GPL-2.0-or-later
"""Benchmarks. README.md says how they are run, and how to add one."""
