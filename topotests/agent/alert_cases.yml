# SPDX-License-Identifier: GPL-2.0-or-later
# For "promtool test rules". Switch "bad" has every fault, and "good" comes close to each.
rule_files: [../../agent/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="bad",job="weft"}', values: 0x20}
      - {series: 'up{instance="good",job="weft"}', values: 1x20}
      - {series: 'weft_shim_up{instance="bad"}', values: 0x20}
      - {series: 'weft_shim_up{instance="good"}', values: 1x20}
      - {series: 'weft_shim_problems{instance="bad"}', values: 1x20}
      - {series: 'weft_shim_problems{instance="good"}', values: 0x20}
      - {series: 'weft_check_up{instance="bad"}', values: 0x20}
      - {series: 'weft_check_up{instance="good"}', values: 1x20}
      - {series: 'weft_check_findings{instance="bad",severity="problem",code="miscabled"}', values: 1x20}
      - {series: 'weft_check_findings{instance="good",severity="warning",code="drained"}', values: 1x20}
      - {series: 'weft_link_session_up{instance="bad"}', values: 0x20}
      - {series: 'weft_link_session_up{instance="good"}', values: 1x20}
      - {series: 'weft_link_flapping{instance="bad"}', values: 0x16 1 0x2}
      - {series: 'weft_link_flapping{instance="good"}', values: 0x20}
      - {series: 'weft_link_sent_loss_ratio{instance="bad"}', values: 0.01x20}
      - {series: 'weft_link_sent_loss_ratio{instance="good"}', values: 0x20}
      - {series: 'weft_probe_loss_ratio{instance="bad",leaf="a",color="gray"}', values: 0.2x20}
      - {series: 'weft_probe_loss_ratio{instance="good",leaf="a",color="gray"}', values: 1x20}
      - {series: 'weft_probe_loss_ratio{instance="bad",leaf="a",color="black"}', values: 0x20}
      - {series: 'weft_probe_loss_ratio{instance="good",leaf="a",color="black"}', values: 1x20}
      - {series: 'weft_color_offered_ratio{instance="bad"}', values: 0x20}
      - {series: 'weft_color_offered_ratio{instance="good"}', values: 0.3x20}
      - {series: 'weft_color_capacity_ratio{instance="bad"}', values: 0.5x20}
      - {series: 'weft_color_capacity_ratio{instance="good"}', values: 0.5x20}
      - {series: 'weft_link_sent_bytes_per_second{instance="bad"}', values: 99x20}
      - {series: 'weft_link_sent_bytes_per_second{instance="good"}', values: 99x20}
      - {series: 'weft_link_speed_bytes_per_second{instance="bad"}', values: 100x20}
      - {series: 'weft_link_speed_bytes_per_second{instance="good"}', values: 100x20}
      - {series: 'weft_link_queue_bytes{instance="bad"}', values: 9000x20}
      - {series: 'weft_link_queue_bytes{instance="good"}', values: 0x20}
      - {series: 'weft_table_entries{instance="bad"}', values: 95x20}
      - {series: 'weft_table_entries{instance="good"}', values: 85x20}
      - {series: 'weft_table_limit_entries{instance="bad"}', values: 100x20}
      - {series: 'weft_table_limit_entries{instance="good"}', values: 100x20}
      - {series: 'weft_untracked_packets_total{instance="bad"}', values: 0+9x20}
      - {series: 'weft_untracked_packets_total{instance="good"}', values: 9x20}
      - {series: 'weft_dropped_packets_total{instance="bad"}', values: 0+600x20}
      - {series: 'weft_dropped_packets_total{instance="good"}', values: 0+6x20}
      - {series: 'weft_stamp_dropped_total{instance="bad"}', values: 0+6000x20}
      - {series: 'weft_stamp_dropped_total{instance="good"}', values: 0+60x20}
      - {series: 'weft_nats_up{instance="bad"}', values: 0x20}
      - {series: 'weft_nats_up{instance="good"}', values: 1x20}
      - {series: 'weft_certificate_expiry_timestamp_seconds{instance="bad"}', values: 2500000x20}
      - {series: 'weft_certificate_expiry_timestamp_seconds{instance="good"}', values: 2700000x20}
    promql_expr_test:
      - expr: count by (instance) (count by (instance, alertname) (ALERTS{alertstate="firing"}))
        eval_time: 20m
        exp_samples: [{labels: '{instance="bad"}', value: 17}]
      - expr: ALERTS{alertname="WeftColorLosesProbes", color="black"}
        eval_time: 20m
        exp_samples: []
