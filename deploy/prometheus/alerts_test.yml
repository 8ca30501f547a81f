# TestAlerts in test/deploy runs these with promtool, on the rules without their descriptions.
# In each test the first minutes hold noise that must not fire, and the fault begins at minute 5.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="hopring",instance="a"}', values: 1x4 0x30}
      - {series: 'up{job="hopring",instance="b"}', values: 1 0 1x33}
    alert_rule_test:
      - {alertname: HopringNodeDown, eval_time: 4m}
      - alertname: HopringNodeDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: hopring, instance: a, severity: warning}
            exp_annotations:
              summary: a does not answer scrapes

  - interval: 1m
    input_series:
      - {series: 'hopring_ready{instance="a"}', values: 1x4 0x30}
      - {series: 'hopring_ready{instance="b"}', values: 0 0 1x33}
    alert_rule_test:
      - {alertname: HopringNodeNotReady, eval_time: 4m}
      - alertname: HopringNodeNotReady
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a has been starting or draining for 10 minutes

  - interval: 1m
    input_series:
      - {series: 'hopring_responses_total{route="redirect",status="3xx"}', values: 0+10000x35}
      - {series: 'hopring_responses_total{route="redirect",status="404"}', values: 0+500x35}
      - {series: 'hopring_responses_total{route="redirect",status="503"}', values: 0+1x4 100+100x30}
    alert_rule_test:
      - {alertname: HopringRedirectsFailing, eval_time: 4m}
      - alertname: HopringRedirectsFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: More than 0.1% of visitors get an error

  - interval: 1m
    input_series:
      - {series: 'hopring_responses_total{route="api",status="2xx"}', values: 0+100x35}
      - {series: 'hopring_responses_total{route="api",status="503"}', values: 0+1x4 50+50x30}
    alert_rule_test:
      - {alertname: HopringAPIFailing, eval_time: 4m}
      - alertname: HopringAPIFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: More than 5% of API calls fail

  - interval: 1m
    input_series:
      - {series: 'hopring_journal_lag_seconds{instance="a"}', values: 0.2x4 30+60x30}
      - {series: 'hopring_journal_lag_seconds{instance="b"}', values: 0.2 3 0.2x33}
    alert_rule_test:
      - {alertname: HopringJournalLagging, eval_time: 4m}
      - alertname: HopringJournalLagging
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a is not hearing of edits and deletes

  - interval: 1m
    input_series:
      - {series: 'hopring_shed_total{instance="a",kind="read"}', values: 0x4 600+600x30}
      - {series: 'hopring_shed_total{instance="b",kind="read"}', values: 0 1x34}
    alert_rule_test:
      - {alertname: HopringShedding, eval_time: 4m}
      - alertname: HopringShedding
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a refuses requests because the store is too slow

  - interval: 1m
    input_series:
      - {series: 'hopring_lookup_duration_seconds_bucket{le="0.1"}', values: 0+1000x4 4900+900x30}
      - {series: 'hopring_lookup_duration_seconds_bucket{le="1"}', values: 0+1000x35}
      - {series: 'hopring_lookup_duration_seconds_bucket{le="+Inf"}', values: 0+1000x35}
    alert_rule_test:
      - {alertname: HopringLookupsSlow, eval_time: 4m}
      - alertname: HopringLookupsSlow
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One lookup in a hundred takes more than 100 ms

  - interval: 1m
    input_series:
      - {series: 'hopring_ready_blocks{instance="a"}', values: 8x4 1x30}
      - {series: 'hopring_ready_blocks{instance="b"}', values: 8 0 8x33}
    alert_rule_test:
      - {alertname: HopringBlocksLow, eval_time: 4m}
      - alertname: HopringBlocksLow
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a is running out of codes to give

  - interval: 1m
    input_series:
      - {series: 'hopring_ring_disagreeing_peers{instance="a"}', values: 0 1 0x33}
      - {series: 'hopring_ring_members{instance="a",state="active"}', values: 3x4 1x30}
      - {series: 'hopring_ring_members{instance="b",state="active"}', values: 3x4 2x30}
    alert_rule_test:
      - {alertname: HopringRingDisagrees, eval_time: 4m}
      - alertname: HopringRingDisagrees
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Nodes disagree about the ring

  # The base URL changes in a rolling restart of 10 minutes, and c comes back with another admin key.
  - interval: 1m
    input_series:
      - {series: 'hopring_ring_differing_peers{instance="a",setting="base-url"}', values: 2x4 1x4 0x30}
      - {series: 'hopring_ring_differing_peers{instance="b",setting="base-url"}', values: 1x9 0x30}
      - {series: 'hopring_ring_differing_peers{instance="c",setting="base-url"}', values: 1x4 2x4 0x30}
      - {series: 'hopring_ring_differing_peers{instance="a",setting="admin-key"}', values: 0x4 1x30}
      - {series: 'hopring_ring_differing_peers{instance="b",setting="admin-key"}', values: 0x4 1x30}
      - {series: 'hopring_ring_differing_peers{instance="c",setting="admin-key"}', values: 0x4 2x30}
    alert_rule_test:
      - {alertname: HopringSettingDiffers, eval_time: 4m}
      - {alertname: HopringSettingDiffers, eval_time: 9m}
      - alertname: HopringSettingDiffers
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: c, setting: admin-key, severity: warning}
            exp_annotations:
              summary: c differs from other nodes in --admin-key

  - interval: 1m
    input_series:
      - {series: 'hopring_ring_silent_peers{instance="a"}', values: 0x4 1x30}
      - {series: 'hopring_ring_silent_peers{instance="b"}', values: 0 1 0x33}
    alert_rule_test:
      - {alertname: HopringPeerSilent, eval_time: 4m}
      - alertname: HopringPeerSilent
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a gets no answer from a member of the ring

  - interval: 1m
    input_series:
      - {series: 'hopring_connections_evicted_total{instance="a"}', values: 0x4 600+600x30}
      - {series: 'hopring_connections_evicted_total{instance="b"}', values: 0+1x35}
    alert_rule_test:
      - {alertname: HopringConnectionsEvicted, eval_time: 4m}
      - alertname: HopringConnectionsEvicted
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a closes connections to make room for others

  - interval: 1m
    input_series:
      - {series: 'hopring_clicks_dropped_total{instance="a"}', values: 0x4 5+5x30}
      - {series: 'hopring_clicks_dropped_total{instance="b"}', values: 7x35}
    alert_rule_test:
      - {alertname: HopringClicksDropped, eval_time: 4m}
      - alertname: HopringClicksDropped
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a is losing clicks

  - interval: 1m
    input_series:
      - {series: 'hopring_batch_items_total{status="2xx"}', values: 0+1000x35}
      - {series: 'hopring_batch_items_total{status="5xx"}', values: 0+1x4 500+500x30}
    alert_rule_test:
      - {alertname: HopringBulkWorkFailing, eval_time: 4m}
      - alertname: HopringBulkWorkFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Batches, imports or exports are failing

  - interval: 1m
    input_series:
      - {series: 'hopring_exports_failed_total', values: 3x19 4x15}
    alert_rule_test:
      - {alertname: HopringBulkWorkFailing, eval_time: 4m}
      - alertname: HopringBulkWorkFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Batches, imports or exports are failing

  - interval: 1m
    input_series:
      - {series: 'hopring_certificates{instance="a",state="failing"}', values: 1x40 0x4 1x90}
      - {series: 'hopring_certificates{instance="a",state="valid"}', values: 3x135}
    alert_rule_test:
      - {alertname: HopringCertificateFailing, eval_time: 70m}
      - alertname: HopringCertificateFailing
        eval_time: 120m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Orders of certificates are failing

  - interval: 1m
    input_series:
      - {series: 'hopring_certificates_overdue{instance="a"}', values: 0x4 1x30}
      - {series: 'hopring_certificates_overdue{instance="b"}', values: 1 1 0x33}
    alert_rule_test:
      - {alertname: HopringCertificateExpiring, eval_time: 4m}
      - alertname: HopringCertificateExpiring
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a has a certificate that is about to expire, or has expired

  # Rings of unequal size agree, until that of us splits and a node in ap places slots otherwise.
  - interval: 1m
    input_series:
      - {series: 'hopring_region_info{instance="eu1",name="eu"}', values: 1x35}
      - {series: 'hopring_region_info{instance="us1",name="us"}', values: 1x35}
      - {series: 'hopring_region_info{instance="us2",name="us"}', values: 1x35}
      - {series: 'hopring_region_info{instance="ap1",name="ap"}', values: 1x35}
      - {series: 'hopring_ring_members{instance="eu1",state="active"}', values: 5x35}
      - {series: 'hopring_ring_members{instance="us1",state="active"}', values: 3x14 1x20}
      - {series: 'hopring_ring_members{instance="us2",state="active"}', values: 3x14 2x20}
      - {series: 'hopring_ring_members{instance="ap1",state="active"}', values: 2x35}
      - {series: 'hopring_ring_disagreeing_peers{instance="ap1"}', values: 0x14 1x20}
    alert_rule_test:
      - {alertname: HopringRingDisagrees, eval_time: 14m}
      - alertname: HopringRingDisagrees
        eval_time: 25m
        exp_alerts:
          - exp_labels: {name: us, severity: warning}
            exp_annotations:
              summary: Nodes disagree about the ring of us
          - exp_labels: {name: ap, severity: warning}
            exp_annotations:
              summary: Nodes disagree about the ring of ap

  # The odd node of a large ring does not hide that of a small one.
  - interval: 1m
    input_series:
      - {series: 'hopring_region_info{instance="eu1",name="eu"}', values: 1x35}
      - {series: 'hopring_region_info{instance="eu2",name="eu"}', values: 1x35}
      - {series: 'hopring_region_info{instance="us1",name="us"}', values: 1x35}
      - {series: 'hopring_region_info{instance="us2",name="us"}', values: 1x35}
      - {series: 'hopring_ring_differing_peers{instance="eu1",setting="limits"}', values: 0x4 4x30}
      - {series: 'hopring_ring_differing_peers{instance="eu2",setting="limits"}', values: 0x4 1x30}
      - {series: 'hopring_ring_differing_peers{instance="us1",setting="limits"}', values: 0x4 2x30}
      - {series: 'hopring_ring_differing_peers{instance="us2",setting="limits"}', values: 0x4 1x30}
    alert_rule_test:
      - {alertname: HopringSettingDiffers, eval_time: 4m}
      - alertname: HopringSettingDiffers
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: eu1, name: eu, setting: limits, severity: warning}
            exp_annotations:
              summary: eu1 differs from other nodes in --limits
          - exp_labels: {instance: us1, name: us, setting: limits, severity: warning}
            exp_annotations:
              summary: us1 differs from other nodes in --limits

  # A tenth of the lookups take two round trips, and from minute 15 they take over a second.
  - interval: 1m
    input_series:
      - {series: 'hopring_region_round_trip_seconds{instance="eu1",name="us"}', values: 0.13x35}
      - {series: 'hopring_lookup_duration_seconds_bucket{le="0.25"}', values: 0+900x35}
      - {series: 'hopring_lookup_duration_seconds_bucket{le="0.5"}', values: 0+1000x14 14900+900x20}
      - {series: 'hopring_lookup_duration_seconds_bucket{le="1"}', values: 0+1000x14 14900+900x20}
      - {series: 'hopring_lookup_duration_seconds_bucket{le="+Inf"}', values: 0+1000x35}
    alert_rule_test:
      - {alertname: HopringLookupsSlow, eval_time: 14m}
      - alertname: HopringLookupsSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One lookup in a hundred takes more than 100 ms

  # eu is cut off from us and ap, and us takes over the appending. Only eu is blamed.
  - interval: 1m
    input_series:
      - {series: 'hopring_region_info{instance="eu1",name="eu"}', values: 1x35}
      - {series: 'hopring_region_info{instance="us1",name="us"}', values: 1x35}
      - {series: 'hopring_region_reachable{instance="eu1",name="eu"}', values: 1x35}
      - {series: 'hopring_region_reachable{instance="eu1",name="us"}', values: 1x4 0x30}
      - {series: 'hopring_region_reachable{instance="us1",name="eu"}', values: 1 0 1x2 0x30}
      - {series: 'hopring_region_reachable{instance="us1",name="us"}', values: 1x35}
      - {series: 'hopring_region_up{instance="eu1",name="eu"}', values: 1 0 1x2 0x30}
      - {series: 'hopring_region_up{instance="eu1",name="us"}', values: 1x4 0x30}
      - {series: 'hopring_region_up{instance="us1",name="eu"}', values: 1 0 1x2 0x30}
      - {series: 'hopring_region_up{instance="us1",name="us"}', values: 1x35}
      - {series: 'hopring_region_appending{instance="eu1",name="eu"}', values: 1x4 0x30}
      - {series: 'hopring_region_appending{instance="us1",name="us"}', values: 0x4 1x30}
    alert_rule_test:
      - {alertname: HopringRegionUnreachable, eval_time: 4m}
      - {alertname: HopringRegionLagging, eval_time: 4m}
      - {alertname: HopringNoRegionAppends, eval_time: 25m}
      - alertname: HopringRegionUnreachable
        eval_time: 25m
        exp_alerts:
          - exp_labels: {name: eu, severity: critical}
            exp_annotations:
              summary: Region eu does not answer other regions
      - alertname: HopringRegionLagging
        eval_time: 25m
        exp_alerts:
          - exp_labels: {name: eu, severity: critical}
            exp_annotations:
              summary: No node in region eu keeps up with the journal

  # One of two regions dies, and leaves the other without a majority.
  - interval: 1m
    input_series:
      - {series: 'hopring_region_info{instance="eu1",name="eu"}', values: 1x35}
      - {series: 'hopring_region_reachable{instance="eu1",name="eu"}', values: 1x35}
      - {series: 'hopring_region_reachable{instance="eu1",name="us"}', values: 1x4 0x30}
      - {series: 'hopring_region_up{instance="eu1",name="eu"}', values: 1x4 0x30}
      - {series: 'hopring_region_up{instance="eu1",name="us"}', values: 1x4 0x30}
      - {series: 'hopring_region_appending{instance="eu1",name="eu"}', values: 1 0 1x2 0x30}
      - {series: 'hopring_region_appending{instance="eu1",name="us"}', values: 0x35}
    alert_rule_test:
      - {alertname: HopringNoRegionAppends, eval_time: 4m}
      - alertname: HopringRegionUnreachable
        eval_time: 25m
        exp_alerts:
          - exp_labels: {name: us, severity: critical}
            exp_annotations:
              summary: Region us does not answer other regions
      - alertname: HopringRegionLagging
        eval_time: 25m
        exp_alerts:
          - exp_labels: {name: eu, severity: critical}
            exp_annotations:
              summary: No node in region eu keeps up with the journal
      - alertname: HopringNoRegionAppends
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No region has a majority of the replicas, so aliases and edits fail

  # A change takes 10 minutes to reach us, and a later one never does.
  - interval: 1m
    input_series:
      - {series: 'hopring_region_differing_settings{instance="eu1",name="eu"}', values: 0x45}
      - {series: 'hopring_region_differing_settings{instance="eu1",name="us"}', values: 1x9 0x4 2x30}
    alert_rule_test:
      - {alertname: HopringRegionSettingDiffers, eval_time: 9m}
      - alertname: HopringRegionSettingDiffers
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Regions differ in a setting that must be the same in all

  # Node a updates its lists all the time, and b never gets any. One of a's searches fails, and all of b's.
  - interval: 1m
    input_series:
      - {series: 'hopring_safe_browsing_updated_timestamp_seconds{instance="a"}', values: 0+60x140}
      - {series: 'hopring_safe_browsing_updated_timestamp_seconds{instance="b"}', values: 0x140}
      - {series: 'hopring_safe_browsing_requests_total{instance="a",method="search"}', values: 0+1x140}
      - {series: 'hopring_safe_browsing_failures_total{instance="a",method="search"}', values: 0x4 1x135}
      - {series: 'hopring_safe_browsing_requests_total{instance="b",method="search"}', values: 0x4 1+1x135}
      - {series: 'hopring_safe_browsing_failures_total{instance="b",method="search"}', values: 0x4 1+1x135}
      - {series: 'hopring_safe_browsing_suspended_verdicts{instance="a"}', values: 0x34 3x105}
    alert_rule_test:
      - {alertname: HopringSafeBrowsingSuspended, eval_time: 34m}
      - alertname: HopringSafeBrowsingSuspended
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Links that Safe Browsing had flagged send visitors to their destinations again
      - {alertname: HopringSafeBrowsingStale, eval_time: 125m}
      - alertname: HopringSafeBrowsingStale
        eval_time: 135m
        exp_alerts:
          - exp_labels: {instance: b, severity: warning}
            exp_annotations:
              summary: The Safe Browsing lists of b are over two hours old, or missing
      - {alertname: HopringSafeBrowsingUnanswered, eval_time: 4m}
      - alertname: HopringSafeBrowsingUnanswered
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: b, method: search, severity: warning}
            exp_annotations:
              summary: Safe Browsing has answered none of the recent searches of b

  # The lease on webhooks moves at minute 8.
  - interval: 1m
    input_series:
      - {series: 'hopring_webhook_backlog_seconds{instance="a"}', values: 30 4000 30x2 3700x2 0x27}
      - {series: 'hopring_webhook_backlog_seconds{instance="b"}', values: 0x7 3880+60x27}
      - {series: 'hopring_webhook_dropped_total{instance="a"}', values: 7x4 8x30}
      - {series: 'hopring_webhook_gaps_total{instance="a"}', values: 0x29 1x5}
      - {series: 'hopring_webhooks{instance="b",state="halted"}', values: 0 1 0x7 1x25}
      - {series: 'hopring_webhooks{instance="b",state="paused"}', values: 1x35}
    alert_rule_test:
      - {alertname: HopringWebhookHalted, eval_time: 9m}
      - alertname: HopringWebhookHalted
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A webhook has been paused by a 410 or by the end of its key
      - {alertname: HopringWebhookBacklog, eval_time: 4m}
      - {alertname: HopringWebhookLosingEvents, eval_time: 4m}
      - {alertname: HopringWebhookLosingEvents, eval_time: 25m}
      - alertname: HopringWebhookBacklog
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An event has waited over an hour for a webhook's receiver
      - alertname: HopringWebhookLosingEvents
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A webhook's backlog is at its bound, so events are lost
      - alertname: HopringWebhookLosingEvents
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A webhook's backlog is at its bound, so events are lost

  # A lease that changes hands is no stall.
  - interval: 1m
    input_series:
      - {series: 'hopring_events_outbox_wait_seconds{instance="a"}', values: 0 15 0x8 0+60x20}
      - {series: 'hopring_events_outbox_lost_rows_total{instance="a"}', values: 0x20 1x10}
    alert_rule_test:
      - {alertname: HopringEventsStalled, eval_time: 10m}
      - {alertname: HopringEventsLost, eval_time: 20m}
      - alertname: HopringEventsStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Changes are not reaching the feed of events
      - alertname: HopringEventsLost
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The store lost changes before they reached the feed of events
