# SPDX-License-Identifier: GPL-2.0-or-later
"""What SONiC's commands write to CONFIG_DB, for those that the manual and "check" name."""

import re

COUNTER_GROUPS = {"port": "PORT", "acl": "ACL", "wredqueue": "WRED_ECN_QUEUE"}
# A command, and the key, field and value that its words fill in.
COMMANDS = {
    r"config interface ipv6 (enable|disable) use-link-local-only (\S+)":
        ("INTERFACE|{1}", "ipv6_use_link_local_only", "{0}"),
    r"config feature state (\S+) (\S+)": ("FEATURE|{0}", "state", "{1}"),
    r"config sflow enable": ("SFLOW|global", "admin_state", "up"),
    r"config sflow interface sample-rate (\S+) (\d+)": ("SFLOW_SESSION|{0}", "sample_rate", "{1}"),
    r"counterpoll (\S+) (enable|disable)": ("FLEX_COUNTER_TABLE|{0}", "FLEX_COUNTER_STATUS", "{1}"),
    r"counterpoll (\S+) interval (\d+)": ("FLEX_COUNTER_TABLE|{0}", "POLL_INTERVAL", "{1}"),
    r"crm config polling interval (\d+)": ("CRM|Config", "polling_interval", "{0}"),
    r"pfcwd start_default": ("FLEX_COUNTER_TABLE|PFCWD", "FLEX_COUNTER_STATUS", "enable"),
    r"sonic-db-cli CONFIG_DB hset '(\S+)' (\S+) (\S+)": ("{0}", "{1}", "{2}"),
}


def run_command(config, command):
    for pattern, texts in COMMANDS.items():
        if found := re.fullmatch(pattern, command):
            words = [COUNTER_GROUPS.get(word, word) for word in found.groups()]
            config.hset(*(text.format(*words) for text in texts))
            return
    raise ValueError(f"SONiC has no command like: {command}")
