# SPDX-License-Identifier: GPL-2.0-or-later
# Prometheus's alerting rules for weft-agent. The first expects its job to be named "weft".
groups:
  - name: weft
    rules:
      - alert: WeftAgentDown
        expr: up{job="weft"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no weft-agent, so color auto goes by the hash"

      - alert: WeftShimDown
        expr: weft_shim_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "weft-shim on {{ $labels.instance }} does not report"

      - alert: WeftShimProblems
        expr: weft_shim_problems > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not programmed as configured: see show fabric check"

      - alert: WeftCheckIsSilent
        expr: weft_check_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "bgpd on {{ $labels.instance }} does not answer show fabric check"

      # Lossy and flapping links have alerts of their own.
      - alert: WeftCheckFindsProblem
        expr: weft_check_findings{severity="problem", code!~"link-lossy|link-flapping"} > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has the problem {{ $labels.code }} {{ $labels.port }}: see weftctl check"

      - alert: WeftSessionDown
        expr: weft_link_session_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The session on {{ $labels.port }} of {{ $labels.instance }} is down"

      - alert: WeftLinkIsLossy
        expr: weft_link_sent_loss_ratio > 0 or weft_link_received_loss_ratio > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The link on {{ $labels.port }} of {{ $labels.instance }} loses packets: see show fabric links"

      # A link is held out for at most a minute at a time.
      - alert: WeftLinkIsFlapping
        expr: max_over_time(weft_link_flapping[5m]) == 1
        labels: {severity: warning}
        annotations:
          summary: "The link on {{ $labels.port }} of {{ $labels.instance }} keeps going down: see show fabric links"

      # A leaf that answers on no colour most likely has no reflector.
      - alert: WeftColorLosesProbes
        expr: >
          weft_probe_loss_ratio > 0.05
          and on (instance, leaf) min by (instance, leaf) (weft_probe_loss_ratio) < 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.color }} loses probes from {{ $labels.instance }} to {{ $labels.leaf }}"

      - alert: WeftColorIsAvoided
        expr: weft_color_offered_ratio < weft_color_capacity_ratio / 4
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "New queue pairs from {{ $labels.instance }} to {{ $labels.leaf }} avoid {{ $labels.color }}"

      - alert: WeftLinkIsFull
        expr: weft_link_sent_bytes_per_second / weft_link_speed_bytes_per_second > 0.95 and weft_link_queue_bytes > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.port }} of {{ $labels.instance }} is full, and has a queue"

      - alert: WeftTableIsFilling
        expr: weft_table_entries / weft_table_limit_entries > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The table of {{ $labels.table }} on {{ $labels.instance }} is over 90% full"

      - alert: WeftFlowsAreUntracked
        expr: rate(weft_untracked_packets_total[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Flows on {{ $labels.instance }} find no room: raise weft-shim's --max-flows"

      - alert: WeftDropsPackets
        expr: rate(weft_dropped_packets_total[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} drops packets by a route, or for want of a path"

      - alert: WeftBadProbes
        expr: sum by (instance) (rate(weft_stamp_dropped_total[5m])) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is being sent bad STAMP packets"

      - alert: WeftNatsDown
        expr: weft_nats_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach NATS, and makes its own choices"

      - alert: WeftCertificateExpires
        expr: >
          (weft_certificate_expiry_timestamp_seconds
          or weft_controller_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within 30 days: see weft-credentials list"
