groups:
  - name: hcatop
    rules:
      # A state must last 5 minutes, so a port on its way up pages nobody. A rise is reported
      # only by the one run that sees it, so it is held for 30 minutes.
      - alert: HcatopFinding
        expr: >
          max_over_time(hcatop_finding{severity!="info",
            id=~".*-rising|no-receive-buffer|link-flapping|pcie-errors|pause-.*|lossless-discards"}[30m])
          or hcatop_finding{severity!="info"}
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}: {{ $labels.id }}"
          description: >-
            Run `hcatop check` on the node for the evidence and the next step. A rise
            may be over by then; its counter's graph still shows it.
      - alert: HcatopVerdictUnknown
        expr: hcatop_verdict{verdict="unknown"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot be checked; `hcatop check` tells why"
      - alert: HcatopLinkFlapped
        expr: increase(hcatop_link_downed_total[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} went down"
      - alert: HcatopSignalErrorsRising
        expr: >
          increase(hcatop_symbol_error_total[30m]) > 10
          or increase(hcatop_port_errors_received_total[30m]) > 10
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} takes errors"
      - alert: HcatopAdapterLost
        expr: hcatop_adapters < max_over_time(hcatop_adapters[1h])
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has fewer adapters than an hour ago"
      - alert: HcatopMetricsStale
        expr: time() - hcatop_last_run_timestamp_seconds > 600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has stopped writing hcatop metrics"
      # Whatever the job is called: a target that had hcatop's metrics today, and is down.
      - alert: HcatopExporterDown
        expr: up == 0 and on (job, instance) last_over_time(hcatop_adapters[1d])
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} no longer serves hcatop metrics"
