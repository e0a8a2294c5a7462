# Run with `promtool test rules alerts.test.yaml`. There is one sample a minute; `instance` is the web Pod.
rule_files: [alerts.yaml]
tests:
  - name: no metrics at all
    interval: 1m
    input_series:
      - {series: 'argoview_instance_state{argocd_instance="prod", state="ok"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: ArgoviewAbsent, eval_time: 15m}
      - alertname: ArgoviewAbsent
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: argoview is not scraped or has no instance, so none of its other alerts can fire.

  - name: an outage alerts once for two replicas, and a blip does not
    interval: 1m
    input_series:
      - {series: 'argoview_instance_state{argocd_instance="prod", state="ok", instance="a"}', values: 1 0x9 1x5}
      - {series: 'argoview_instance_state{argocd_instance="prod", state="ok", instance="b"}', values: 1 0x9 1x5}
      - {series: 'argoview_instance_state{argocd_instance="lab", state="ok", instance="a"}', values: 1x4 0 0 0 1x8}
      - {series: 'argoview_instance_state{argocd_instance="lab", state="failed", instance="a"}', values: 0x16}
    alert_rule_test:
      - {alertname: ArgoviewInstanceNotOk, eval_time: 4m}
      - alertname: ArgoviewInstanceNotOk
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, argocd_instance: prod}
            exp_annotations:
              summary: The data of prod is partial or old. See /instances/.
      - {alertname: ArgoviewInstanceNotOk, eval_time: 12m}

  - name: ten deletions alert, even as the Pod is replaced; nine, a slow trickle and a restored backup do not
    interval: 1m
    input_series:
      - {series: 'argoview_deleted_applications_total{argocd_instance="prod", instance="old"}', values: 40x19 stale}
      - {series: 'argoview_deleted_applications_total{argocd_instance="prod", instance="new"}', values: _x20 50x30}
      - {series: 'argoview_deleted_applications_total{argocd_instance="nine", instance="a"}', values: 0x19 9x30}
      - {series: 'argoview_deleted_applications_total{argocd_instance="nine", instance="b"}', values: 0x19 9x30}
      - {series: 'argoview_deleted_applications_total{argocd_instance="slow", instance="a"}', values: 0+0.5x50}
      - {series: 'argoview_deleted_applications_total{argocd_instance="restored", instance="a"}', values: 90x19 60x30}
    alert_rule_test:
      - {alertname: ArgoviewMassDeletion, eval_time: 19m}
      - alertname: ArgoviewMassDeletion
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: critical, argocd_instance: prod}
            exp_annotations:
              summary: 10 Applications of prod were deleted in 15 minutes. See /timeline/.
      - {alertname: ArgoviewMassDeletion, eval_time: 40m}

  - name: the first claim that is removed alerts, apart from other data
    interval: 1m
    input_series:
      - {series: 'argoview_removed_data_total{argocd_instance="prod", kind="PersistentVolumeClaim"}', values: 0x4 1x80}
      - {series: 'argoview_removed_data_total{argocd_instance="lab", kind="PersistentVolumeClaim"}', values: 7x85}
      - {series: 'argoview_removed_data_total{argocd_instance="lab", kind="Namespace"}', values: 3x4 5x80}
    alert_rule_test:
      - {alertname: ArgoviewClaimRemoved, eval_time: 4m}
      - alertname: ArgoviewClaimRemoved
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, argocd_instance: prod}
            exp_annotations:
              summary: "Claims removed from prod in an hour: 1. See /history/?event=removed."
      - alertname: ArgoviewDataRemoved
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, argocd_instance: lab, kind: Namespace}
            exp_annotations:
              summary: "Namespace objects removed from lab in an hour: 2. See /history/?event=removed."
      - {alertname: ArgoviewClaimRemoved, eval_time: 70m}
      - {alertname: ArgoviewDataRemoved, eval_time: 70m}

  - name: a failed question alerts, and so does one that cannot be answered
    interval: 1m
    input_series:
      - {series: 'argoview_question_state{question="backups", state="failed"}', values: 0 1x9 0x30}
      - {series: 'argoview_question_state{question="counted", state="ok"}', values: 1x40}
      - {series: 'argoview_question_state{question="counted", state="bad"}', values: 0x40}
      - {series: 'argoview_question_state{question="typo", state="bad"}', values: 1x40}
      - {series: 'argoview_question_state{question="images", state="incomplete"}', values: 1x40}
    alert_rule_test:
      - {alertname: ArgoviewQuestionFailed, eval_time: 4m}
      - alertname: ArgoviewQuestionFailed
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, question: backups}
            exp_annotations:
              summary: The saved question backups has rows, where none is expected. See /questions/.
      - {alertname: ArgoviewQuestionFailed, eval_time: 12m}
      - {alertname: ArgoviewQuestionNotAnswered, eval_time: 20m}
      - alertname: ArgoviewQuestionNotAnswered
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, question: typo}
            exp_annotations:
              summary: The saved question typo is bad, or its answer may be incomplete. See /questions/.
          - exp_labels: {severity: warning, question: images}
            exp_annotations:
              summary: The saved question images is bad, or its answer may be incomplete. See /questions/.
