{{- if .Values.databaseSecret }}
{{- $commands := dict "worker" "celery -A argoview worker" "beat" "celery -A argoview beat" "watch" "argoview watch" }}
{{- range $component, $command := $commands }}
{{- $values := get $.Values $component }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "argoview.metadata" (list $ $component) | nindent 2 }}
spec:
  {{- if and (hasKey $values "replicas") (ne (int $values.replicas) 1) }}
  replicas: {{ $values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "argoview.labels" (list $ $component) | nindent 6 }}
  template:
    {{- include "argoview.pod" (dict "root" $ "component" $component "command" $command "syncs" (ne $component "beat")) | trim | nindent 4 }}
          livenessProbe:
            exec:
              command: [sh, -c, "find $ARGOVIEW_HOME/alive -mmin -1 | grep -q ."]
            initialDelaySeconds: 30
            periodSeconds: 20
{{- end }}
{{- end }}
