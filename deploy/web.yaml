apiVersion: apps/v1
kind: Deployment
metadata:
  name: argoview-web
  namespace: argoview
  labels: {app.kubernetes.io/component: web}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: web}
  template:
    metadata:
      labels: {app.kubernetes.io/component: web}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8001"}
    spec:
      automountServiceAccountToken: false
      volumes: []
      containers:
        - name: web
          image: argoview
          command: [argoview, serve, --bind, 0.0.0.0, --port, "8000", --metrics-port, "8001"]
          envFrom: []
          volumeMounts: []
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
          resources:
            requests: {cpu: 200m, memory: 512Mi}
            limits: {cpu: "2", memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: argoview
  namespace: argoview
spec:
  selector: {app.kubernetes.io/component: web}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# The port asks for no sign-in. It has a Service of its own, so that exposing `argoview` cannot expose it.
apiVersion: v1
kind: Service
metadata:
  name: argoview-metrics
  namespace: argoview
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: web}
  ports:
    - {name: metrics, port: 8001, targetPort: metrics}
