# Alerts for one hopring installation, scraped as the job "hopring". Each has a summary, a
# description that says what to do, and a case in alerts_test.yml in which it fires.
#
# Each region has its own ring, so a rule that compares a ring's nodes first gives each series the
# name of its node's region. "or ignoring (name)" keeps the series of nodes that have no --regions.
# So one Prometheus may scrape every region, and its targets must have no label called "name".
groups:
  - name: hopring
    rules:
      - alert: HopringNodeDown
        expr: up{job="hopring"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"
          description: >-
            The other nodes have taken its slots, and refill them from the store. Read its log. If the machine
            is gone for good, start another node and run hopring ring forget NAME.

      - alert: HopringNodeNotReady
        expr: hopring_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been starting or draining for 10 minutes"
          description: >-
            Its /readyz says why. "starting" means that it cannot reach Cassandra or read the journal at
            quorum. "joining" means that the ring has not let it in: check --join, the firewall and
            --cluster-secret. Its log has the cause.

      - alert: HopringRedirectsFailing
        expr: |-
          sum(rate(hopring_responses_total{route="redirect", status=~"5.."}[5m]))
            / sum(rate(hopring_responses_total{route="redirect"}[5m])) > 0.001
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "More than 0.1% of visitors get an error"
          description: >-
            Their links are not cached, and the store did not answer. If hopring_link_read_failures_total
            rises, Cassandra lacks R replicas or is out of reach: run nodetool status. If hopring_shed_total
            rises, see HopringShedding. Do not restart nodes, whose caches keep links working. They recover
            when the store does.

      - alert: HopringAPIFailing
        expr: |-
          sum(rate(hopring_responses_total{route="api", status=~"5.."}[5m]))
            / sum(rate(hopring_responses_total{route="api"}[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More than 5% of API calls fail"
          description: >-
            Each answer names its cause. Aliases, edits and deletes need a quorum of replicas whatever W is.
            On the embedded store, look for a full disk. A write that got 503 may have taken effect, and
            repeating it settles that.

      - alert: HopringBulkWorkFailing
        expr: |-
          sum(rate(hopring_batch_items_total{status="5xx"}[10m])) / sum(rate(hopring_batch_items_total[10m])) > 0.05
            or sum(increase(hopring_exports_failed_total[10m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Batches, imports or exports are failing"
          description: >-
            These requests began with 200, so their clients may not have noticed. hopring_store_failures_total
            shows which calls fail, and the node's log names the host. Run the import or export again once the
            store is well.

      - alert: HopringJournalLagging
        expr: hopring_journal_lag_seconds > 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not hearing of edits and deletes"
          description: >-
            It may still redirect links that were edited, disabled or deleted. If all nodes lag, Cassandra has
            no quorum: do not restart them. If one lags, it is cut off from Cassandra or starved of CPU: mend
            that, or run hopring ring drain NAME. If one region lags, see HopringRegionLagging.

      - alert: HopringShedding
        expr: sum by (instance) (rate(hopring_shed_total[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses requests because the store is too slow"
          description: >-
            After a node's death this passes as the caches refill. If it lasts and hopring_cache_bytes is near
            hopring_cache_capacity_bytes, raise --cache-size or add nodes. Otherwise Cassandra is too slow for
            the load.

      # With regions a 404 takes two round trips, and the histogram's buckets can make that look like four.
      - alert: HopringLookupsSlow
        expr: |-
          histogram_quantile(0.99, sum by (le) (rate(hopring_lookup_duration_seconds_bucket[5m])))
            > 0.1 + 4 * (max(quantile_over_time(0.5, hopring_region_round_trip_seconds[5m])) or vector(0))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One lookup in a hundred takes more than 100 ms"
          description: >-
            Either Cassandra is slow (nodetool proxyhistograms) or a peer is (hopring ring status).
            hopring_lookups_total shows which answers more than it used to. With regions, see whether more
            reads go to other regions.

      - alert: HopringBlocksLow
        expr: hopring_ready_blocks < 2
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is running out of codes to give"
          description: >-
            Claiming blocks of ids takes a quorum. The node generates links until those in hand run out, and
            then answers 503. Bring Cassandra's replicas back.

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
          description: >-
            This costs cache hits, never correctness. Run hopring ring status against several nodes. Check
            that the gossip port is open both ways, for TCP and UDP, and that --join names nodes on both
            sides. The halves merge once they can talk.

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
          description: >-
            A request's result depends on which node gets it. hopring ring status names the nodes on each
            side. Correct the flag and restart the node. For --limits and --blocklist, correct the file, and
            look in the log for a reload that failed. Silence this during a long rolling change.

      - alert: HopringPeerSilent
        expr: hopring_ring_silent_peers > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets no answer from a member of the ring"
          description: >-
            The member gossips but answers no lookups, so its links are read from the store. Check that the
            port above its gossip port is open, and that its --advertise is right.

      - alert: HopringConnectionsEvicted
        expr: rate(hopring_connections_evicted_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} closes connections to make room for others"
          description: >-
            It is at --max-connections, or out of file descriptors. Raise both if the clients are real. If
            they are not, the eviction is already dealing with them.

      - alert: HopringClicksDropped
        expr: increase(hopring_clicks_dropped_total[10m]) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is losing clicks"
          description: >-
            The buffer is full, because the store or Kafka is not taking clicks. Redirects go on. The node's
            log names the failing call.

      # Every node tells of the same certificates. The wait is for a new domain's DNS record.
      - alert: HopringCertificateFailing
        expr: max(hopring_certificates{state="failing"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Orders of certificates are failing"
          description: >-
            hopring domains list shows which, with the CA's reason. Most often the DNS record is wrong, or
            ports 80 and 443 do not lead to the nodes. Mend that and ask for another try, as docs/https.md
            shows, or remove a domain that you no longer have.

      - alert: HopringCertificateExpiring
        expr: hopring_certificates_overdue > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has a certificate that is about to expire, or has expired"
          description: >-
            hopring_certificate_expiry_timestamp_seconds says how long you have. If orders fail, see
            HopringCertificateFailing. If none is tried, or one node alone has this alert, look at
            hopring_journal_lag_seconds: a node needs the store to order a certificate or hear of one.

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
          description: >-
            Run hopring ring status and nodetool status in a region that is up. If the region's Cassandra is
            out of reach too, it is cut off or down: see docs/regions.md. If not, its nodes are down,
            --regions has wrong addresses, or their gossip and peer ports are closed. Each side may then
            append to the journal for itself, which slows aliases and edits.

      - alert: HopringRegionLagging
        expr: count by (name) (hopring_region_up == 0 and hopring_region_reachable == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node in region {{ $labels.name }} keeps up with the journal"
          description: >-
            It has lost its own Cassandra, or a majority of all replicas. It still redirects, perhaps to links
            as they were before an edit, which hopring_unconfirmed_redirects_total counts. Send the API's
            users to another region, and visitors too if a disabled link must not redirect. Do not restart its
            nodes, which catch up by themselves.

      - alert: HopringNoRegionAppends
        expr: max(hopring_region_appending) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No region has a majority of the replicas, so aliases and edits fail"
          description: >-
            With two regions, losing either does this. Bring back a majority of Cassandra's replicas, or
            remove a region that is lost for good, as docs/regions.md shows. If this Prometheus scrapes one
            region, that region may be cut off while the others carry on.

      # Each side counts the other as different, so this names no region.
      - alert: HopringRegionSettingDiffers
        expr: max(hopring_region_differing_settings) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Regions differ in a setting that must be the same in all"
          description: >-
            A request's result depends on which region gets it. hopring ring status names the flags and the
            regions. Correct the flag, and restart that region's nodes one at a time. Silence this during a
            long rolling change.

      - alert: HopringSafeBrowsingStale
        expr: time() - hopring_safe_browsing_updated_timestamp_seconds > 2 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The Safe Browsing lists of {{ $labels.instance }} are over two hours old, or missing"
          description: >-
            Sites that Google has listed since then are not noticed. The node's log has the cause and the time
            of its next try. After Google has refused a key or its quota, that is up to a day away: mend the
            key, and restart the node to try at once.

      - alert: HopringSafeBrowsingUnanswered
        expr: >-
          increase(hopring_safe_browsing_failures_total{method="search"}[30m]) > 0
          and increase(hopring_safe_browsing_failures_total{method="search"}[30m]) == increase(hopring_safe_browsing_requests_total{method="search"}[30m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Safe Browsing has answered none of the recent searches of {{ $labels.instance }}"
          description: >-
            Links to listed sites are accepted unflagged until it does, and flags that no node can confirm for
            30 minutes are suspended. The node's log has the cause. Meanwhile hopring block stops a site.

      # This goes on firing through a back-off, in which there are no searches to fail.
      - alert: HopringSafeBrowsingSuspended
        expr: max(hopring_safe_browsing_suspended_verdicts) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Links that Safe Browsing had flagged send visitors to their destinations again"
          description: >-
            Google's terms forbid a warning that it has not confirmed for 30 minutes, so known phishing and
            malware get through until it answers. The nodes' logs have the cause. After a refused key or a spent
            quota, mend that and restart the nodes to try at once. Meanwhile hopring block stops a site.

      # Only the node that delivers has a backlog, and that may be another at each scrape.
      - alert: HopringWebhookBacklog
        expr: max(hopring_webhook_backlog_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An event has waited over an hour for a webhook's receiver"
          description: >-
            Other webhooks are not held up, and this one loses events once they are 3 days old. hopring webhooks list
            shows whose it is, and hopring webhooks attempts ID why it fails. Have the receiver mended and run
            hopring webhooks resume ID, or pause or delete the webhook.

      - alert: HopringWebhookHalted
        expr: max(hopring_webhooks{state="halted"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A webhook has been paused by a 410 or by the end of its key"
          description: >-
            Its events wait until the feed drops them. hopring webhooks list shows whose it is, and hopring webhooks
            get ID says why. If the key had leaked, check the URL first. Then run hopring webhooks resume ID, or
            end this alert with pause or delete.

      - alert: HopringWebhookLosingEvents
        expr: sum(increase(hopring_webhook_dropped_total[15m]) + increase(hopring_webhook_gaps_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A webhook's backlog is at its bound, so events are lost"
          description: >-
            hopring webhooks get ID shows each webhook's last loss. Its owner should read the links afresh. If the
            receiver is sound and only fell behind, raise --events-retention or --events-max. If it is gone for good,
            delete the webhook.

      - alert: HopringEventsStalled
        expr: max(hopring_events_outbox_wait_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Changes are not reaching the feed of events"
          description: >-
            They wait in the store's outboxes for a week, and webhooks wait with them. One node that is not
            read-only must reach a majority of the replicas, and its log says what it cannot read. A region that is
            cut off does this until it is back, and so can a very large import until it ends.

      - alert: HopringEventsLost
        expr: sum(increase(hopring_events_outbox_lost_rows_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The store lost changes before they reached the feed of events"
          description: >-
            This follows a restore, a loss of replicas, or a stall of over a week. Whoever keeps a copy of the
            links by their events should read the links afresh.
