# promtool test rules prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a death loop pages at once and until it ends; other incidents wait, and a false reset is no alert
    interval: 1m
    input_series:
      - { series: 'turnwatch_incidents_open{agent="sol",instance="a",kind="death_loop"}', values: 0 1x4 0 }
      - { series: 'turnwatch_incidents_open{agent="wren",instance="a",kind="crash_loop"}', values: 0 1x5 }
      - { series: 'turnwatch_incidents_open{agent="lumen",instance="a",kind="false_reset"}', values: 0 1x5 }
      - { series: 'turnwatch_incidents_open{agent="ash",instance="a",kind="poisoned_session"}', values: 0 1x5 }
      - { series: 'turnwatch_incidents_open{agent="ash",instance="a",kind="outage"}', values: 0 1x5 }
      - { series: 'turnwatch_incidents_open{agent="ash",instance="a",kind="runaway"}', values: 0 1x5 }
    alert_rule_test:
      - eval_time: 1m
        alertname: TurnwatchPoisonedSession
        exp_alerts:
          - exp_labels: { agent: ash, instance: a, kind: poisoned_session, severity: critical }
            exp_annotations: { summary: "ash on a has a history that the provider rejects. Reset it." }
      - eval_time: 1m
        alertname: TurnwatchOutage
        exp_alerts:
          - exp_labels: { agent: ash, instance: a, kind: outage, severity: critical }
            exp_annotations: { summary: "Every call of ash on a fails. Run turnwatch check there for the error." }
      - eval_time: 1m
        alertname: TurnwatchRunaway
        exp_alerts:
          - exp_labels: { agent: ash, instance: a, kind: runaway, severity: warning }
            exp_annotations: { summary: "ash on a is spending tokens fast. Look at what it is doing." }
      - { eval_time: 0m, alertname: TurnwatchDeathLoop }
      - eval_time: 1m
        alertname: TurnwatchDeathLoop
        exp_alerts:
          - exp_labels: { agent: sol, instance: a, kind: death_loop, severity: critical }
            exp_annotations: { summary: "sol on a fails every call: its prompt is too long. Reset it." }
      - { eval_time: 6m, alertname: TurnwatchDeathLoop }
      - { eval_time: 2m, alertname: TurnwatchIncident }
      - eval_time: 4m
        alertname: TurnwatchIncident
        exp_alerts:
          - exp_labels: { agent: wren, instance: a, kind: crash_loop, severity: warning }
            exp_annotations: { summary: "wren on a: crash_loop. Run turnwatch check there." }

  - name: a lock pages, and a context has to stay full
    interval: 1m
    input_series:
      - { series: 'turnwatch_breaker_state{agent="sol",instance="a",state="closed"}', values: 1 0x5 }
      - { series: 'turnwatch_breaker_state{agent="sol",instance="a",state="locked"}', values: 0 1x5 }
      - { series: 'turnwatch_context_occupancy_ratio{agent="sol",instance="a"}', values: 0.97x6 }
      - { series: 'turnwatch_context_occupancy_ratio{agent="wren",instance="a"}', values: 0.97x3 0.14x2 }
    alert_rule_test:
      - { eval_time: 0m, alertname: TurnwatchBreakerLocked }
      - eval_time: 1m
        alertname: TurnwatchBreakerLocked
        exp_alerts:
          - exp_labels: { agent: sol, instance: a, state: locked, severity: critical }
            exp_annotations: { summary: "Resets did not help sol on a. Look, then run turnwatch breaker release." }
      - eval_time: 6m
        alertname: TurnwatchContextFull
        exp_alerts:
          - exp_labels: { agent: sol, instance: a, severity: warning }
            exp_annotations: { summary: The context of sol on a is 97% full. }

  - name: a dead login pages; one from the past, or among good calls, does not
    interval: 1m
    input_series:
      - { series: 'turnwatch_events_total{agent="sol",instance="a",kind="auth_error"}', values: 0+1x20 }
      - { series: 'turnwatch_events_total{agent="sol",instance="a",kind="ok"}', values: 80x20 }
      - { series: 'turnwatch_events_total{agent="wren",instance="a",kind="auth_error"}', values: 0+1x20 }
      - { series: 'turnwatch_events_total{agent="wren",instance="a",kind="ok"}', values: 80+1x20 }
      - { series: 'turnwatch_events_total{agent="lumen",instance="a",kind="auth_error"}', values: 7x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: TurnwatchQuotaOrLogin
        exp_alerts:
          - exp_labels: { agent: sol, instance: a, kind: auth_error, severity: critical }
            exp_annotations: { summary: sol on a gets auth_error and no good call. }

  - name: a watcher that is down, dropped or stuck is noticed; one that restarts is not
    interval: 1m
    input_series:
      - { series: 'up{job="turnwatch",instance="down"}', values: 1 1 0x13 }
      - { series: 'up{job="turnwatch",instance="dropped"}', values: 1 1 stale }
      - { series: 'up{job="turnwatch",instance="restarted"}', values: 1x12 0 1 1 }
      - { series: 'up{job="other",instance="down"}', values: 0x15 }
      - { series: 'turnwatch_snapshot_timestamp_seconds{instance="stuck"}', values: 60x15 }
      - { series: 'turnwatch_snapshot_timestamp_seconds{instance="fine"}', values: 0+60x15 }
    alert_rule_test:
      - eval_time: 13m
        alertname: TurnwatchWatcherDown
        exp_alerts:
          - exp_labels: { job: turnwatch, instance: down, severity: critical }
            exp_annotations: { summary: The watcher on down does not answer. }
      - eval_time: 13m
        alertname: TurnwatchWatcherGone
        exp_alerts:
          - exp_labels: { job: turnwatch, instance: dropped, severity: warning }
            exp_annotations: { summary: The watcher on dropped is no longer scraped. }
      - eval_time: 13m
        alertname: TurnwatchWatcherStuck
        exp_alerts:
          - exp_labels: { instance: stuck, severity: critical }
            exp_annotations: { summary: "The watcher on stuck answers, but has stopped reading. Restart it." }

  - name: a watcher that cannot see is noticed
    interval: 1m
    input_series:
      - { series: 'turnwatch_agents{instance="a"}', values: 0x10 }
      - { series: 'turnwatch_agents{instance="b"}', values: 2x10 }
      - { series: 'turnwatch_source_state{instance="b",path="/sol.log",state="missing"}', values: 1x10 }
      - { series: 'turnwatch_source_state{instance="b",path="/wren.log",state="empty"}', values: 1x10 }
    alert_rule_test:
      - eval_time: 10m
        alertname: TurnwatchNoAgents
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations: { summary: The watcher on a finds no agent. Run turnwatch doctor there. }
      - eval_time: 10m
        alertname: TurnwatchSourceUnreadable
        exp_alerts:
          - exp_labels: { instance: b, path: /sol.log, state: missing, severity: warning }
            exp_annotations: { summary: /sol.log on b is missing. }
