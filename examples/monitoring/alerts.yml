# After a change, run: promtool test rules alerts_test.yml
groups:
  - name: robots_enforce
    rules:
      # The site is up, but a flood is using all that it is allowed to. A browser that is turned away is offered the button.
      - alert: SiteIsOverloaded
        expr: sum by (instance, pool, lane) (rate(caddy_robots_enforce_turned_away_total{lane!~"pass|form|search"}[2m])) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.pool }} turns requests away in the lane {{ $labels.lane }}. Run caddy robots status to see the paths."

      - alert: PeopleAreTurnedAway
        expr: sum by (instance, pool, lane) (rate(caddy_robots_enforce_turned_away_total{lane=~"pass|form|search"}[2m])) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.pool }} answers 503 in the lane {{ $labels.lane }}, which should get none. Run caddy robots status to see why."

      - alert: NoRobotsTxt
        expr: caddy_robots_enforce_file_missing == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: There is no robots.txt, so nothing is disallowed. Run caddy robots status to see why.

      - alert: RedisIsDown
        expr: caddy_robots_enforce_store_up{store="redis"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: This node cannot reach Redis, so it shares no bans with the others.

      # This needs the option verify. Without it, a scraper can call itself Googlebot.
      - alert: SearchEngineIsRefused
        expr: increase(caddy_robots_enforce_search_refused_total{identity="verified"}[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: A verified search engine was refused. Search the log for robots violation with the kind search.
