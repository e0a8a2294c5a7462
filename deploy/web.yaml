# Generated from chart/ by `make deploy`. Change it with a patch in kustomization.yaml.
---
apiVersion: v1
kind: Service
metadata:
  name: argoview
  namespace: argoview
  labels:
    app.kubernetes.io/name: argoview
spec:
  selector:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: web
  ports:
    - {name: http, port: 80, targetPort: http}
---
# The port asks for no sign-in. It has a Service of its own, so that exposing the other cannot expose it.
apiVersion: v1
kind: Service
metadata:
  name: argoview-metrics
  namespace: argoview
  labels:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: web
  ports:
    - {name: metrics, port: 8001, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argoview-web
  namespace: argoview
  labels:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: web
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: argoview
      app.kubernetes.io/component: web
  template:
    metadata:
      labels:
        app.kubernetes.io/name: argoview
        app.kubernetes.io/component: web
      annotations:
        # A change of the environment or of known_hosts then replaces the Pod. The instances file needs no restart.
        checksum/settings: "6ecc2e2e6dd3981f"
        prometheus.io/scrape: "true"
        prometheus.io/port: "8001"
    spec:
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      # Kubernetes would set variables such as ARGOVIEW_PORT for each Service.
      enableServiceLinks: false
      # The Pod's first process then reaps what a stopped git or Helm leaves behind.
      shareProcessNamespace: true
      automountServiceAccountToken: false
      volumes:
        - {name: instances, configMap: {name: argoview-instances}}
        - {name: tmp, emptyDir: {sizeLimit: 8Gi}}
      containers:
        - name: web
          image: "argoview:0.2.0"
          command: ["argoview","serve","--bind","0.0.0.0","--port","8000","--metrics-port","8001"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              cpu: "2"
              memory: 1Gi
            requests:
              cpu: 200m
              memory: 512Mi
          envFrom:
            - configMapRef: {name: argoview-settings}
            - secretRef: {name: "argoview"}
          volumeMounts:
            - {name: instances, mountPath: /etc/argoview, readOnly: true}
            - {name: tmp, mountPath: /tmp}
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
