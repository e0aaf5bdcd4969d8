# SPDX-License-Identifier: GPL-2.0-or-later
"""libFuzzer targets, and the surroundings that each runs in. See tests/fuzz/README.md."""
