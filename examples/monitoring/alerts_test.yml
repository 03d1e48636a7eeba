rule_files:
  - alerts.yml

# In each test, the node "bad" must raise the alert, and the node "good" must not.
tests:
  - name: people are turned away for minutes, and not only once
    interval: 1m
    input_series:
      - series: caddy_robots_enforce_turned_away_total{instance="bad", pool="forge", lane="pass"}
        values: 0+3x10
      - series: caddy_robots_enforce_turned_away_total{instance="good", pool="forge", lane="pass"}
        values: 0x8 1 1
      - series: caddy_robots_enforce_turned_away_total{instance="good", pool="forge", lane="page_disallowed"}
        values: 0+3000x10
    alert_rule_test:
      - alertname: PeopleAreTurnedAway
        eval_time: 9m
        exp_alerts:
          - exp_labels: {instance: bad, pool: forge, lane: pass, severity: critical}
            exp_annotations:
              summary: forge answers 503 in the lane pass, which should get none. Run caddy robots status to see why.

  - name: a flood goes on, and is not only a burst
    interval: 1m
    input_series:
      - series: caddy_robots_enforce_turned_away_total{instance="bad", pool="forge", lane="page_disallowed"}
        values: 0+3000x20
      - series: caddy_robots_enforce_turned_away_total{instance="good", pool="forge", lane="page_disallowed"}
        values: 0x15 3000 6000 6000 6000 6000
    alert_rule_test:
      - alertname: SiteIsOverloaded
        eval_time: 18m
        exp_alerts:
          - exp_labels: {instance: bad, pool: forge, lane: page_disallowed, severity: info}
            exp_annotations:
              summary: forge turns requests away in the lane page_disallowed. Run caddy robots status to see the paths.

  - name: the file stays missing, and not only during a deployment
    interval: 1m
    input_series:
      - series: caddy_robots_enforce_file_missing{instance="bad", file="example.com"}
        values: 1x20
      - series: caddy_robots_enforce_file_missing{instance="good", file="example.com"}
        values: 0x15 1x5
    alert_rule_test:
      - alertname: NoRobotsTxt
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, file: example.com, severity: warning}
            exp_annotations:
              summary: There is no robots.txt, so nothing is disallowed. Run caddy robots status to see why.

  - name: Redis stays down, and not only while it restarts
    interval: 1m
    input_series:
      - series: caddy_robots_enforce_store_up{instance="bad", store="redis"}
        values: 1 0x4
      - series: caddy_robots_enforce_store_up{instance="good", store="redis"}
        values: 1x4 0
    alert_rule_test:
      - alertname: RedisIsDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: bad, store: redis, severity: warning}
            exp_annotations:
              summary: This node cannot reach Redis, so it shares no bans with the others.

  - name: a real search engine is refused, and not a scraper with its name
    interval: 1m
    input_series:
      - series: caddy_robots_enforce_search_refused_total{instance="bad", identity="verified"}
        values: 0x5 1x5
      - series: caddy_robots_enforce_search_refused_total{instance="good", identity="verified"}
        values: 0x10
      - series: caddy_robots_enforce_search_refused_total{instance="good", identity="spoofed"}
        values: 0+50x10
    alert_rule_test:
      - alertname: SearchEngineIsRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, identity: verified, severity: warning}
            exp_annotations:
              summary: A verified search engine was refused. Search the log for robots violation with the kind search.
