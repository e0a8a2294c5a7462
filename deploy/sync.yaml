# Generated from chart/ by `make deploy`. Change it with a patch in kustomization.yaml.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argoview-beat
  namespace: argoview
  labels:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: beat
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: argoview
      app.kubernetes.io/component: beat
  template:
    metadata:
      labels:
        app.kubernetes.io/name: argoview
        app.kubernetes.io/component: beat
      annotations:
        # A change of the environment or of known_hosts then replaces the Pod. The instances file needs no restart.
        checksum/settings: "6ecc2e2e6dd3981f"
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
        - name: beat
          image: "argoview:0.2.0"
          command: ["celery","-A","argoview","beat"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              cpu: "1"
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 128Mi
          envFrom:
            - configMapRef: {name: argoview-settings}
            - secretRef: {name: "argoview"}
          volumeMounts:
            - {name: instances, mountPath: /etc/argoview, readOnly: true}
            - {name: tmp, mountPath: /tmp}
          livenessProbe:
            exec:
              command: [sh, -c, "find $ARGOVIEW_HOME/alive -mmin -1 | grep -q ."]
            initialDelaySeconds: 30
            periodSeconds: 20
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argoview-watch
  namespace: argoview
  labels:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: watch
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: argoview
      app.kubernetes.io/component: watch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: argoview
        app.kubernetes.io/component: watch
      annotations:
        # A change of the environment or of known_hosts then replaces the Pod. The instances file needs no restart.
        checksum/settings: "6ecc2e2e6dd3981f"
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
      serviceAccountName: argoview
      volumes:
        - {name: instances, configMap: {name: argoview-instances}}
        - {name: tmp, emptyDir: {sizeLimit: 8Gi}}
        - {name: credentials, secret: {secretName: argoview-credentials, optional: true}}
      containers:
        - name: watch
          image: "argoview:0.2.0"
          command: ["argoview","watch"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              cpu: "1"
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 192Mi
          envFrom:
            - configMapRef: {name: argoview-settings}
            - secretRef: {name: "argoview"}
          volumeMounts:
            - {name: instances, mountPath: /etc/argoview, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: credentials, mountPath: /etc/argoview-credentials, readOnly: true}
          livenessProbe:
            exec:
              command: [sh, -c, "find $ARGOVIEW_HOME/alive -mmin -1 | grep -q ."]
            initialDelaySeconds: 30
            periodSeconds: 20
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argoview-worker
  namespace: argoview
  labels:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: worker
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: argoview
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: argoview
        app.kubernetes.io/component: worker
      annotations:
        # A change of the environment or of known_hosts then replaces the Pod. The instances file needs no restart.
        checksum/settings: "6ecc2e2e6dd3981f"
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
      serviceAccountName: argoview
      volumes:
        - {name: instances, configMap: {name: argoview-instances}}
        - {name: tmp, emptyDir: {sizeLimit: 8Gi}}
        - {name: credentials, secret: {secretName: argoview-credentials, optional: true}}
      containers:
        - name: worker
          image: "argoview:0.2.0"
          command: ["celery","-A","argoview","worker"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              cpu: "2"
              memory: 2Gi
            requests:
              cpu: 200m
              memory: 512Mi
          envFrom:
            - configMapRef: {name: argoview-settings}
            - secretRef: {name: "argoview"}
          volumeMounts:
            - {name: instances, mountPath: /etc/argoview, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: credentials, mountPath: /etc/argoview-credentials, readOnly: true}
          livenessProbe:
            exec:
              command: [sh, -c, "find $ARGOVIEW_HOME/alive -mmin -1 | grep -q ."]
            initialDelaySeconds: 30
            periodSeconds: 20
