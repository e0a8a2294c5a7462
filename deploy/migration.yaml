apiVersion: batch/v1
kind: Job
metadata:
  name: argoview-migration
  namespace: argoview
  labels: {app.kubernetes.io/component: migration}
  # A Job cannot be changed. Argo CD replaces a hook, and for kubectl it is gone soon after it ends.
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  ttlSecondsAfterFinished: 120
  template:
    metadata:
      labels: {app.kubernetes.io/component: migration}
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      volumes: []
      containers:
        - name: migration
          image: argoview
          command: [argoview, migrate]
          envFrom: []
          volumeMounts: []
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: "1", memory: 512Mi}
