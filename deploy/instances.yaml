instances:
  - name: local
    inCluster: true
    namespace: argocd
