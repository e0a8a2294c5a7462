# docs/operations.md says what to set first. There is no `namespace:` here, since rbac.yaml reaches into Argo CD's.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - rbac.yaml
  - migration.yaml
  - web.yaml
  - sync.yaml
  - redis.yaml
configMapGenerator:
  - name: argoview-instances
    namespace: argoview
    files: [instances.yaml]
  - name: argoview-settings
    namespace: argoview
    literals:
      - ARGOVIEW_AUTH=oidc
      - ARGOVIEW_URL=https://argoview.example.com
      - ARGOVIEW_OIDC_ISSUER=https://argocd.example.com/api/dex
      - ARGOVIEW_OIDC_CLIENT_ID=argoview
      - ARGOVIEW_HOME=/tmp/argoview
      - ARGOVIEW_CONFIG=/etc/argoview/instances.yaml
      - REDIS_URL=redis://argoview-redis:6379/0
labels:
  - pairs: {app.kubernetes.io/name: argoview}
    includeSelectors: true
images:
  - name: argoview
    newName: registry.example.com/argoview
    newTag: 0.2.0
