# SPDX-License-Identifier: GPL-2.0-or-later
"""ACL entries as nftables rules, so that real packets meet them. The kernel does the routing."""

FIRST_TABLE = 7000
NFT_MATCHES = {
    "SRC_IP": "ip saddr {}",
    "DST_IP": "ip daddr {}",
    "SRC_IPV6": "ip6 saddr {}",
    "DST_IPV6": "ip6 daddr {}",
    "DSCP": "{ip} dscp {}",
    "IP_PROTOCOL": "ip protocol {}",
    "NEXT_HEADER": "ip6 nexthdr {}",
    "L4_SRC_PORT_RANGE": "th sport {}",
    "IN_PORTS": "iifname {{ {} }}",
}


class Asic:
    def __init__(self, run):
        self.run = run
        self.tables = {}

    def redirect(self, family, targets):
        """Returns the mark. As on a switch, an entry whose next hops are dead is a black hole."""
        if (family, targets) not in self.tables:
            table = self.tables[family, targets] = FIRST_TABLE + len(self.tables)
            self.run(f"ip -{family} rule add priority 100 fwmark {table} table {table}")
            self.run(f"ip -{family} route add blackhole default metric 9 table {table}")
        table = self.tables[family, targets]
        hops = [target.split("@") for target in targets.split(",")]
        nexthops = " ".join(
            f"nexthop via {'inet6' if ':' in gateway else 'inet'} {gateway} dev {port}"
            for gateway, port in hops
        )
        self.run(f"ip -{family} route replace default metric 1 table {table} {nexthops} || true")
        return table

    def rule(self, entry):
        family = {"IPV4ANY": 4, "IPV6ANY": 6}[entry["IP_TYPE"]]
        words = [f"meta nfproto ipv{family}"]
        for field, match in NFT_MATCHES.items():
            if field in entry:
                words.append(match.format(entry[field], ip="ip" if family == 4 else "ip6"))
        if "REDIRECT_ACTION" in entry:
            words.append(f"meta mark set {self.redirect(family, entry['REDIRECT_ACTION'])} accept")
        else:
            words.append({"FORWARD": "accept", "DROP": "drop"}[entry["PACKET_ACTION"]])
        return " ".join(words)

    def program(self, entries):
        ordered = sorted(entries, key=lambda entry: -int(entry["PRIORITY"]))
        lines = [
            "add table inet asic",
            "add chain inet asic acl { type filter hook prerouting priority -200; }",
            "flush table inet asic",
            *(f"add rule inet asic acl {self.rule(entry)}" for entry in ordered),
        ]
        self.run("nft -f - <<'END'\n" + "\n".join(lines) + "\nEND")
