# Generated from chart/ by `make deploy`. Change it with a patch in kustomization.yaml.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: argoview-redis
  namespace: argoview
  labels:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: redis
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: argoview
      app.kubernetes.io/component: redis
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: argoview
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [worker, beat]}
---
apiVersion: v1
kind: Service
metadata:
  name: argoview-redis
  namespace: argoview
  labels:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: redis
spec:
  selector:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: redis
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
# Its messages are only reminders to sync, so it keeps nothing on disk.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argoview-redis
  namespace: argoview
  labels:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: redis
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: argoview
      app.kubernetes.io/component: redis
  template:
    metadata:
      labels:
        app.kubernetes.io/name: argoview
        app.kubernetes.io/component: redis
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
      automountServiceAccountToken: false
      containers:
        - name: redis
          image: "redis:7-alpine"
          command: [redis-server, --save, "", --protected-mode, "no"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              cpu: 500m
              memory: 128Mi
            requests:
              cpu: 10m
              memory: 32Mi
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
          livenessProbe:
            tcpSocket: {port: redis}
