# Alert rules for `turnwatch watch --metrics`. They expect the scrape job to be named "turnwatch".
groups:
  - name: turnwatch-agents
    rules:
      - alert: TurnwatchDeathLoop
        expr: turnwatch_incidents_open{kind="death_loop"} > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.agent }} on {{ $labels.instance }} fails every call: its prompt is too long. Reset it."

      - alert: TurnwatchPoisonedSession
        expr: turnwatch_incidents_open{kind="poisoned_session"} > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.agent }} on {{ $labels.instance }} has a history that the provider rejects. Reset it."

      - alert: TurnwatchOutage
        expr: turnwatch_incidents_open{kind="outage"} > 0
        labels: { severity: critical }
        annotations:
          summary: "Every call of {{ $labels.agent }} on {{ $labels.instance }} fails. Run turnwatch check there for the error."

      - alert: TurnwatchRunaway
        expr: turnwatch_incidents_open{kind="runaway"} > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.agent }} on {{ $labels.instance }} is spending tokens fast. Look at what it is doing."

      - alert: TurnwatchIncident
        expr: turnwatch_incidents_open{kind!~"death_loop|poisoned_session|outage|runaway|false_reset"} > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.agent }} on {{ $labels.instance }}: {{ $labels.kind }}. Run turnwatch check there."

      - alert: TurnwatchBreakerLocked
        expr: turnwatch_breaker_state{state="locked"} == 1
        labels: { severity: critical }
        annotations:
          summary: "Resets did not help {{ $labels.agent }} on {{ $labels.instance }}. Look, then run turnwatch breaker release."

      - alert: TurnwatchContextFull
        expr: turnwatch_context_occupancy_ratio >= 0.95
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The context of {{ $labels.agent }} on {{ $labels.instance }} is {{ $value | humanizePercentage }} full."

      - alert: TurnwatchQuotaOrLogin
        expr: >
          increase(turnwatch_events_total{kind=~"quota_exhausted|auth_error"}[15m]) > 0
          unless ignoring (kind) increase(turnwatch_events_total{kind="ok"}[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.agent }} on {{ $labels.instance }} gets {{ $labels.kind }} and no good call."

  - name: turnwatch-watchers
    rules:
      - alert: TurnwatchWatcherDown
        expr: up{job="turnwatch"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The watcher on {{ $labels.instance }} does not answer."

      # With service discovery, a dead target is dropped instead of being marked as down.
      - alert: TurnwatchWatcherGone
        expr: max_over_time(up{job="turnwatch"}[1h]) unless up{job="turnwatch"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The watcher on {{ $labels.instance }} is no longer scraped."

      - alert: TurnwatchWatcherStuck
        expr: changes(turnwatch_snapshot_timestamp_seconds[5m]) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The watcher on {{ $labels.instance }} answers, but has stopped reading. Restart it."

      - alert: TurnwatchNoAgents
        expr: turnwatch_agents == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The watcher on {{ $labels.instance }} finds no agent. Run turnwatch doctor there."

      - alert: TurnwatchSourceUnreadable
        expr: turnwatch_source_state{state=~"missing|unreadable"} == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.path }} on {{ $labels.instance }} is {{ $labels.state }}."
