# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the benchmarks, records their figures and writes the page.

No benchmark imports this, so a change here leaves the records valid.
"""
