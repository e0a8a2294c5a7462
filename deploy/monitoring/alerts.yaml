# Prometheus rules for argoview; docs/alerts.md says how to load them.
#
# Every web replica reports the same values, from the database, so each rule takes their maximum. A rise is the total
# now less its lowest value in the window: unlike increase(), that is exact, and holds when a Pod is replaced.
groups:
  - name: argoview
    rules:
      - alert: ArgoviewAbsent
        expr: absent(argoview_instance_state)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: argoview is not scraped or has no instance, so none of its other alerts can fire.

      - alert: ArgoviewInstanceNotOk
        expr: max by (argocd_instance) (argoview_instance_state{state="ok"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The data of {{ $labels.argocd_instance }} is partial or old. See /instances/.

      - alert: ArgoviewMassDeletion
        expr: |
          max by (argocd_instance) (argoview_deleted_applications_total)
            - min by (argocd_instance) (min_over_time(argoview_deleted_applications_total[15m])) >= 10
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} Applications of {{ $labels.argocd_instance }} were deleted in 15 minutes. See /timeline/."

      - alert: ArgoviewClaimRemoved
        expr: |
          max by (argocd_instance) (argoview_removed_data_total{kind="PersistentVolumeClaim"})
            - min by (argocd_instance) (min_over_time(argoview_removed_data_total{kind="PersistentVolumeClaim"}[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Claims removed from {{ $labels.argocd_instance }} in an hour: {{ $value }}. See /history/?event=removed."

      - alert: ArgoviewDataRemoved
        expr: |
          max by (argocd_instance, kind) (argoview_removed_data_total{kind!="PersistentVolumeClaim"})
            - min by (argocd_instance, kind) (min_over_time(argoview_removed_data_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} objects removed from {{ $labels.argocd_instance }} in an hour: {{ $value }}. See /history/?event=removed."

      - alert: ArgoviewQuestionFailed
        expr: max by (question) (argoview_question_state{state="failed"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The saved question {{ $labels.question }} has rows, where none is expected. See /questions/.

      - alert: ArgoviewQuestionNotAnswered
        expr: max by (question) (argoview_question_state{state=~"bad|incomplete"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The saved question {{ $labels.question }} is bad, or its answer may be incomplete. See /questions/.
