{{- if .Values.databaseSecret -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "argoview.metadata" (list . "migration") | nindent 2 }}
  # A Job cannot be changed. Argo CD replaces a hook, and for kubectl and Helm it is gone soon after it ends.
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  ttlSecondsAfterFinished: 120
  template:
    {{- include "argoview.pod" (dict "root" . "component" "migration" "command" "argoview migrate") | trim | nindent 4 }}
{{- end }}
