{{- if .Values.monitoring.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "argoview.metadata" (list . "") | nindent 2 }}
  {{- with .Values.monitoring.labels }}
  {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    matchLabels: {{- include "argoview.labels" (list . "metrics") | nindent 6 }}
  endpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "argoview.metadata" (list . "") | nindent 2 }}
  {{- with .Values.monitoring.labels }}
  {{- toYaml . | nindent 4 }}
  {{- end }}
spec: {{- .Files.Get "alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
