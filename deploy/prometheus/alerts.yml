# Alerts for one hopring installation, scraped as the job "hopring".
groups:
  - name: hopring
    rules:
      - alert: HopringNodeDown
        expr: up{job="hopring"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"
          runbook: docs/deployment.md#hopringnodedown

      - alert: HopringNodeNotReady
        expr: hopring_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been starting or draining for 10 minutes"
          runbook: docs/deployment.md#hopringnodenotready

      - alert: HopringRedirectsFailing
        expr: |-
          sum(rate(hopring_responses_total{route="redirect", status=~"5.."}[5m]))
            / sum(rate(hopring_responses_total{route="redirect"}[5m])) > 0.001
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "More than 0.1% of visitors get an error"
          runbook: docs/deployment.md#hopringredirectsfailing

      - alert: HopringAPIFailing
        expr: |-
          sum(rate(hopring_responses_total{route="api", status=~"5.."}[5m]))
            / sum(rate(hopring_responses_total{route="api"}[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More than 5% of API calls fail"
          runbook: docs/deployment.md#hopringapifailing

      - alert: HopringBulkWorkFailing
        expr: |-
          sum(rate(hopring_batch_items_total{status="5xx"}[10m])) / sum(rate(hopring_batch_items_total[10m])) > 0.05
            or sum(increase(hopring_exports_failed_total[10m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Batches, imports or exports are failing"
          runbook: docs/deployment.md#hopringbulkworkfailing

      - alert: HopringJournalLagging
        expr: hopring_journal_lag_seconds > 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not hearing of edits and deletes"
          runbook: docs/deployment.md#hopringjournallagging

      - alert: HopringShedding
        expr: sum by (instance) (rate(hopring_shed_total[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses requests because the store is too slow"
          runbook: docs/deployment.md#hopringshedding

      - alert: HopringLookupsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(hopring_lookup_duration_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One lookup in a hundred takes more than 100 ms"
          runbook: docs/deployment.md#hopringlookupsslow

      - alert: HopringBlocksLow
        expr: hopring_ready_blocks < 2
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is running out of codes to give"
          runbook: docs/deployment.md#hopringblockslow

      - alert: HopringRingDisagrees
        expr: |-
          max(hopring_ring_disagreeing_peers) > 0
            or max(hopring_ring_members{state="active"}) != min(hopring_ring_members{state="active"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Nodes disagree about the ring"
          runbook: docs/deployment.md#hopringringdisagrees

      # The nodes with the most peers unlike them are the odd ones. The wait outlasts a rolling restart.
      - alert: HopringSettingDiffers
        expr: |-
          hopring_ring_differing_peers > 0
            and hopring_ring_differing_peers == on (setting) group_left max by (setting) (hopring_ring_differing_peers)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} differs from other nodes in --{{ $labels.setting }}"
          runbook: docs/deployment.md#hopringsettingdiffers

      - alert: HopringPeerSilent
        expr: hopring_ring_silent_peers > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets no answer from a member of the ring"
          runbook: docs/deployment.md#hopringpeersilent

      - alert: HopringConnectionsEvicted
        expr: rate(hopring_connections_evicted_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} closes connections to make room for others"
          runbook: docs/deployment.md#hopringconnectionsevicted

      - alert: HopringClicksDropped
        expr: increase(hopring_clicks_dropped_total[10m]) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is losing clicks"
          runbook: docs/deployment.md#hopringclicksdropped

      # Every node tells of the same certificates. The wait is for a new domain's DNS record.
      - alert: HopringCertificateFailing
        expr: max(hopring_certificates{state="failing"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Orders of certificates are failing"
          runbook: docs/deployment.md#hopringcertificatefailing

      - alert: HopringCertificateExpiring
        expr: hopring_certificates_overdue > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has a certificate that is about to expire, or has expired"
          runbook: docs/deployment.md#hopringcertificateexpiring
