# Seven jobs on one fabric. The first has three of the six spines to itself.
#
#                        +== spine1, spine2, spine3 ==+   black, exclusive: job 1
#   job1a..job7a -- leaf1                              leaf2 -- job1b..job7b
#                        +-- spine4, spine5, spine6 --+   gray: jobs 2 to 7
#
# Try, after "./dev lab" or "weft-lab":
#   tcp job2a job2b job3a job3b job4a job4b job5a job5b job6a job6b job7a job7b --background
#   watch leaf1                              the gray links are full, and the black ones idle
#   tcp job1a job1b --streams 16             job 1 still gets its three links
#   vtysh leaf1 -c 'show fabric colors'
name: colors
topology:
  defaults:
    kind: linux
  groups:
    leaves:
      startup-config: __clabNodeName__.conf
    black:
      startup-config: black.conf
    gray:
      startup-config: gray.conf
    servers:
      exec:
        - sh -c 'ip address add $$NET.2/24 dev eth1 && ip route replace default via $$NET.1'
  nodes:
    leaf1: {group: leaves}
    leaf2: {group: leaves}
    spine1: {group: black}
    spine2: {group: black}
    spine3: {group: black}
    spine4: {group: gray}
    spine5: {group: gray}
    spine6: {group: gray}
    job1a: {group: servers, env: {NET: 10.1.1}}
    job1b: {group: servers, env: {NET: 10.1.2}}
    job2a: {group: servers, env: {NET: 10.2.1}}
    job2b: {group: servers, env: {NET: 10.2.2}}
    job3a: {group: servers, env: {NET: 10.3.1}}
    job3b: {group: servers, env: {NET: 10.3.2}}
    job4a: {group: servers, env: {NET: 10.4.1}}
    job4b: {group: servers, env: {NET: 10.4.2}}
    job5a: {group: servers, env: {NET: 10.5.1}}
    job5b: {group: servers, env: {NET: 10.5.2}}
    job6a: {group: servers, env: {NET: 10.6.1}}
    job6b: {group: servers, env: {NET: 10.6.2}}
    job7a: {group: servers, env: {NET: 10.7.1}}
    job7b: {group: servers, env: {NET: 10.7.2}}
  links:
    - {endpoints: ["leaf1:swp1", "job1a:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf1:swp2", "job2a:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf1:swp3", "job3a:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf1:swp4", "job4a:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf1:swp5", "job5a:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf1:swp6", "job6a:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf1:swp7", "job7a:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf2:swp1", "job1b:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf2:swp2", "job2b:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf2:swp3", "job3b:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf2:swp4", "job4b:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf2:swp5", "job5b:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf2:swp6", "job6b:eth1"], vars: {rate: 30M}}
    - {endpoints: ["leaf2:swp7", "job7b:eth1"], vars: {rate: 30M}}
    - endpoints: ["leaf1:swp33", "spine1:swp1"]
    - endpoints: ["leaf1:swp34", "spine2:swp1"]
    - endpoints: ["leaf1:swp35", "spine3:swp1"]
    - endpoints: ["leaf1:swp36", "spine4:swp1"]
    - endpoints: ["leaf1:swp37", "spine5:swp1"]
    - endpoints: ["leaf1:swp38", "spine6:swp1"]
    - endpoints: ["leaf2:swp33", "spine1:swp2"]
    - endpoints: ["leaf2:swp34", "spine2:swp2"]
    - endpoints: ["leaf2:swp35", "spine3:swp2"]
    - endpoints: ["leaf2:swp36", "spine4:swp2"]
    - endpoints: ["leaf2:swp37", "spine5:swp2"]
    - endpoints: ["leaf2:swp38", "spine6:swp2"]
