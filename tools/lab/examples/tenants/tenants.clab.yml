# Two tenants that cannot reach each other, and an uplink for each NIC.
#
#   red1  -- swp1 +-------+ swp33 -- spine1 -- swp33 +-------+ swp1 -- red3
#   red2  -- swp2 | leaf1 | swp34 -- spine2 -- swp34 | leaf2 | swp2 -- red4
#   blue1 -- swp3 |       | swp35 -- spine3 -- swp35 |       | swp3 -- blue3
#   blue2 -- swp4 +-------+ swp36 -- spine4 -- swp36 +-------+ swp4 -- blue4
#
# Try, after "./dev lab" or "weft-lab":
#   send red2 red3                           every flow takes spine2
#   send red2 blue3                          none arrives
#   tcp red1 red3 red2 red4 blue1 blue3 blue2 blue4
#   fail leaf1 swp34                         red2 falls back on the other uplinks
#   vtysh leaf1 -c 'show fabric pins'
name: tenants
topology:
  defaults:
    kind: linux
  groups:
    leaves:
      startup-config: __clabNodeName__.conf
    spines:
      startup-config: spine.conf
    servers:
      exec:
        - sh -c 'ip address add $$NET.2/24 dev eth1 && ip route replace default via $$NET.1'
        # A leaf advertises a host once it has heard from it.
        - sh -c 'ping -c 1 -w 20 $$NET.1'
  nodes:
    leaf1: {group: leaves}
    leaf2: {group: leaves}
    spine1: {group: spines}
    spine2: {group: spines}
    spine3: {group: spines}
    spine4: {group: spines}
    red1: {group: servers, env: {NET: 10.1.11}}
    red2: {group: servers, env: {NET: 10.1.12}}
    blue1: {group: servers, env: {NET: 10.2.11}}
    blue2: {group: servers, env: {NET: 10.2.12}}
    red3: {group: servers, env: {NET: 10.1.21}}
    red4: {group: servers, env: {NET: 10.1.22}}
    blue3: {group: servers, env: {NET: 10.2.21}}
    blue4: {group: servers, env: {NET: 10.2.22}}
  links:
    - endpoints: ["leaf1:swp1", "red1:eth1"]
    - endpoints: ["leaf1:swp2", "red2:eth1"]
    - endpoints: ["leaf1:swp3", "blue1:eth1"]
    - endpoints: ["leaf1:swp4", "blue2:eth1"]
    - endpoints: ["leaf2:swp1", "red3:eth1"]
    - endpoints: ["leaf2:swp2", "red4:eth1"]
    - endpoints: ["leaf2:swp3", "blue3:eth1"]
    - endpoints: ["leaf2:swp4", "blue4:eth1"]
    - endpoints: ["leaf1:swp33", "spine1:swp1"]
    - endpoints: ["leaf1:swp34", "spine2:swp1"]
    - endpoints: ["leaf1:swp35", "spine3:swp1"]
    - endpoints: ["leaf1:swp36", "spine4:swp1"]
    - endpoints: ["leaf2:swp33", "spine1:swp2"]
    - endpoints: ["leaf2:swp34", "spine2:swp2"]
    - endpoints: ["leaf2:swp35", "spine3:swp2"]
    - endpoints: ["leaf2:swp36", "spine4:swp2"]
