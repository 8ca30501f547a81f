# Alerts for one hopring installation, scraped as the job "hopring".
#
# Each region has its own ring, so a rule that compares a ring's nodes first gives each series the
# name of its node's region. "or ignoring (name)" keeps the series of nodes that have no --regions.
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

      # With regions a 404 takes two round trips, and the histogram's buckets can make that look like four.
      - alert: HopringLookupsSlow
        expr: |-
          histogram_quantile(0.99, sum by (le) (rate(hopring_lookup_duration_seconds_bucket[5m])))
            > 0.1 + 4 * (max(quantile_over_time(0.5, hopring_region_round_trip_seconds[5m])) or vector(0))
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
          max by (name) (
            hopring_ring_disagreeing_peers * ignoring (name) group_left (name) hopring_region_info
              or ignoring (name) hopring_ring_disagreeing_peers
          ) > 0
          or stddev by (name) (
            hopring_ring_members{state="active"} * ignoring (state, name) group_left (name) hopring_region_info
              or ignoring (state, name) hopring_ring_members{state="active"}
          ) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Nodes disagree about the ring{{ with $labels.name }} of {{ . }}{{ end }}"
          runbook: docs/deployment.md#hopringringdisagrees

      # The nodes with the most peers unlike them are the odd ones. The wait outlasts a rolling restart.
      - alert: HopringSettingDiffers
        expr: |-
          (
            hopring_ring_differing_peers * ignoring (setting, name) group_left (name) hopring_region_info
              or ignoring (name) hopring_ring_differing_peers
          ) > 0 == on (setting, name) group_left max by (setting, name) (
            hopring_ring_differing_peers * ignoring (setting, name) group_left (name) hopring_region_info
              or ignoring (name) hopring_ring_differing_peers
          )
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

      # A region that is cut off reaches no other, so its word counts only while no region is up.
      - alert: HopringRegionUnreachable
        expr: |-
          count by (name) (
            hopring_region_reachable == 0 and ignoring (name) (hopring_region_up == 1 and hopring_region_info)
              or hopring_region_reachable == 0 unless on () hopring_region_up == 1
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Region {{ $labels.name }} does not answer other regions"
          runbook: docs/deployment.md#hopringregionunreachable

      - alert: HopringRegionLagging
        expr: count by (name) (hopring_region_up == 0 and hopring_region_reachable == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node in region {{ $labels.name }} keeps up with the journal"
          runbook: docs/deployment.md#hopringregionlagging

      - alert: HopringNoRegionAppends
        expr: max(hopring_region_appending) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No region has a majority of the replicas, so aliases and edits fail"
          runbook: docs/deployment.md#hopringnoregionappends

      # Each side counts the other as different, so this names no region.
      - alert: HopringRegionSettingDiffers
        expr: max(hopring_region_differing_settings) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Regions differ in a setting that must be the same in all"
          runbook: docs/deployment.md#hopringregionsettingdiffers
