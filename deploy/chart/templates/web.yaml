{{- $isAlone := not .Values.databaseSecret }}
{{- $command := "argoview serve --bind 0.0.0.0 --port 8000 --metrics-port 8001" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "argoview.metadata" (list . "web") | nindent 2 }}
spec:
  {{- if $isAlone }}
  # Only one Pod may have the SQLite file.
  replicas: 1
  strategy: {type: Recreate}
  {{- else if ne (int .Values.web.replicas) 1 }}
  replicas: {{ .Values.web.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "argoview.labels" (list . "web") | nindent 6 }}
  template:
    {{- include "argoview.pod" (dict "root" . "component" "web" "command" $command "syncs" $isAlone "answers" true) | trim | nindent 4 }}
          ports:
            - {name: http, containerPort: 8000}
            - {name: metrics, containerPort: 8001}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata: {{- include "argoview.metadata" (list . "") | nindent 2 }}
spec:
  selector: {{- include "argoview.labels" (list . "web") | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# The port asks for no sign-in. It has a Service of its own, so that exposing the other cannot expose it.
apiVersion: v1
kind: Service
metadata: {{- include "argoview.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "argoview.labels" (list . "web") | nindent 4 }}
  ports:
    - {name: metrics, port: 8001, targetPort: metrics}
{{- if $isAlone }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "argoview.metadata" (list . "") | nindent 2 }}
  # No sync brings back the history and the API tokens, so the claim outlasts the release and a move to PostgreSQL.
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.storage.size }}}
{{- end }}
