groups:
  - name: hcatop
    rules:
      # Only what work on this node or its cables can fix, and each cause once. A fault must last
      # 5 minutes, so a port that is being recabled pages nobody.
      - alert: HcatopFinding
        expr: hcatop_finding{severity!="info", scope=~"node|link", caused_by=""}
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}: {{ $labels.id }}"
          description: Run `hcatop check` on the node for the evidence and the next step.
      # One alert for the whole cluster, since no node's owner can fix this.
      - alert: HcatopNoSubnetManager
        expr: count(count by (instance) (hcatop_finding{id="no-subnet-manager", severity!="info", scope="network"})) > 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} nodes have ports that wait for a subnet manager"
      - alert: HcatopVerdictUnknown
        expr: hcatop_verdict{verdict="unknown"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot be checked; `hcatop check` tells why"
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
