# SPDX-License-Identifier: GPL-2.0-or-later
"""A real Redis, with stand-ins for the parts of SONiC around it. None of this is SONiC's code."""
