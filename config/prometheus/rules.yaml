apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: template-operator
spec:
  groups:
    - name: template-operator
      rules:
        - alert: TemplateOperatorDown
          expr: absent(template_operator_watches)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica of Template Operator is being scraped.
            description: Nothing is applied or repaired, and its webhooks refuse what they guard. Look at the operator's pods.
        - alert: TemplateOperatorBacklog
          expr: sum(workqueue_depth{controller="templateinstance"}) > 100
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} instances have been waiting for a worker."
            description: Check the API server's latency and the operator's CPU, or raise --workers.
        - alert: TemplateNotValid
          expr: max by (template_namespace, template, phase) (template_operator_template_phase{phase=~"Invalid|Error"}) == 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Template {{ $labels.template_namespace }}/{{ $labels.template }} is in phase {{ $labels.phase }}.
            description: Its Valid condition says why.
        - alert: TemplateRolloutHalted
          expr: max by (template_namespace, template) (template_operator_rollout_state{state="Halted"}) == 1
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: The rollout of Template {{ $labels.template_namespace }}/{{ $labels.template }} has halted.
            description: Its RolledOut condition names the instances that broke. Correct or revert the spec.
        - alert: TemplateVersionHalted
          expr: max by (template_namespace, template) (template_operator_versions_halted) > 0
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: The rollout of an earlier version of Template {{ $labels.template_namespace }}/{{ $labels.template }} has halted.
            description: Its status.versions says why. Publish a correction under that version, or retire it.
        - alert: TemplatePruneBlocked
          expr: sum by (template_namespace, template) (template_operator_instances_held{reason="PruneBlocked"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} instances of Template {{ $labels.template_namespace }}/{{ $labels.template }} would delete too many objects."
            description: The Synced condition of each gives the command that approves it. Run that, or revert the change.
        - alert: TemplateInstancesFailed
          expr: sum by (template_namespace, template) (template_operator_instances{phase="Failed", template!=""}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} instances of Template {{ $labels.template_namespace }}/{{ $labels.template }} have failed."
            description: The Ready condition of each says why.
        - alert: TemplateInstancesUnhealthy
          expr: sum by (template_namespace, template) (template_operator_instances{phase="Ready", health=~"Degraded|Missing"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} instances of Template {{ $labels.template_namespace }}/{{ $labels.template }} have failed or missing objects."
            description: The Healthy condition of each names the objects.
        - alert: TemplateOperatorKeepsRepairing
          expr: sum(rate(template_operator_drift_repairs_total[5m])) * 60 > 0.5
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Something keeps changing rendered objects.
            description: Look for instances whose Synced condition has the reason FieldConflict.
        - alert: TemplateOperatorChartFetchesFail
          expr: sum(increase(template_operator_chart_fetch_duration_seconds_count{result="error"}[10m])) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Charts cannot be fetched.
            description: Look for Templates whose SourceAccessible condition is False.
