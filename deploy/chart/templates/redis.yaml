{{- if .Values.databaseSecret -}}
# Its messages are only reminders to sync, so it keeps nothing on disk.
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "argoview.metadata" (list . "redis") | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "argoview.labels" (list . "redis") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "argoview.labels" (list . "redis") | nindent 8 }}
    spec:
      {{- include "argoview.podBasics" . | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          command: [redis-server, --save, "", --protected-mode, "no"]
          {{- include "argoview.containerSecurity" . | nindent 10 }}
          resources: {{- toYaml .Values.redis.resources | nindent 12 }}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
          livenessProbe:
            tcpSocket: {port: redis}
---
apiVersion: v1
kind: Service
metadata: {{- include "argoview.metadata" (list . "redis") | nindent 2 }}
spec:
  selector: {{- include "argoview.labels" (list . "redis") | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "argoview.metadata" (list . "redis") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "argoview.labels" (list . "redis") | nindent 6 }}
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "argoview.labels" (list . "") | nindent 14 }}
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [worker, beat]}
{{- end }}
