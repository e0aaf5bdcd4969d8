# SPDX-License-Identifier: GPL-2.0-or-later
"""Reading and writing containerlab topology files. Nothing here runs."""
