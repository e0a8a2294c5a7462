# Generated from chart/ by `make deploy`. Change it with a patch in kustomization.yaml.
---
apiVersion: batch/v1
kind: Job
metadata:
  name: argoview-migration
  namespace: argoview
  labels:
    app.kubernetes.io/name: argoview
    app.kubernetes.io/component: migration
  # A Job cannot be changed. Argo CD replaces a hook, and for kubectl and Helm it is gone soon after it ends.
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  ttlSecondsAfterFinished: 120
  template:
    metadata:
      labels:
        app.kubernetes.io/name: argoview
        app.kubernetes.io/component: migration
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
      restartPolicy: OnFailure
      volumes:
        - {name: instances, configMap: {name: argoview-instances}}
        - {name: tmp, emptyDir: {sizeLimit: 8Gi}}
      containers:
        - name: migration
          image: "argoview:0.2.0"
          command: ["argoview","migrate"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              cpu: "1"
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          envFrom:
            - configMapRef: {name: argoview-settings}
            - secretRef: {name: "argoview"}
          volumeMounts:
            - {name: instances, mountPath: /etc/argoview, readOnly: true}
            - {name: tmp, mountPath: /tmp}
