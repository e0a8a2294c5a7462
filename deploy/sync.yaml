# Beat asks for full syncs, the worker does them, and the watches fill the time between.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argoview-worker
  namespace: argoview
  labels: {app.kubernetes.io/component: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      serviceAccountName: argoview
      volumes:
        - {name: credentials, secret: {secretName: argoview-credentials, optional: true}}
      containers:
        - name: worker
          image: argoview
          command: [celery, -A, argoview, worker]
          envFrom: []
          volumeMounts:
            - {name: credentials, mountPath: /etc/argoview-credentials, readOnly: true}
          livenessProbe:
            exec:
              command: [sh, -c, "find $ARGOVIEW_HOME/alive -mmin -1 | grep -q ."]
            initialDelaySeconds: 30
            periodSeconds: 20
          resources:
            requests: {cpu: 200m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argoview-beat
  namespace: argoview
  labels: {app.kubernetes.io/component: beat}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: beat}
  template:
    metadata:
      labels: {app.kubernetes.io/component: beat}
    spec:
      automountServiceAccountToken: false
      volumes: []
      containers:
        - name: beat
          image: argoview
          command: [celery, -A, argoview, beat]
          envFrom: []
          volumeMounts: []
          livenessProbe:
            exec:
              command: [sh, -c, "find $ARGOVIEW_HOME/alive -mmin -1 | grep -q ."]
            initialDelaySeconds: 30
            periodSeconds: 20
          resources:
            requests: {cpu: 10m, memory: 128Mi}
            limits: {cpu: "1", memory: 256Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argoview-watch
  namespace: argoview
  labels: {app.kubernetes.io/component: watch}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: watch}
  template:
    metadata:
      labels: {app.kubernetes.io/component: watch}
    spec:
      serviceAccountName: argoview
      volumes:
        - {name: credentials, secret: {secretName: argoview-credentials, optional: true}}
      containers:
        - name: watch
          image: argoview
          command: [argoview, watch]
          envFrom: []
          volumeMounts:
            - {name: credentials, mountPath: /etc/argoview-credentials, readOnly: true}
          livenessProbe:
            exec:
              command: [sh, -c, "find $ARGOVIEW_HOME/alive -mmin -1 | grep -q ."]
            initialDelaySeconds: 30
            periodSeconds: 20
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {cpu: "1", memory: 512Mi}
