apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: storefront
spec:
  generators:
    - list:
        elements:
          # Argo CD refuses these without goTemplate.
          - env: qa
            values:
              frontend: {replicas: 1}
          - env: e2e
            values:
              frontend: {replicas: 2}
          - env: stage
            values:
              frontend: {replicas: 3}
          - env: prod
            values:
              frontend: {replicas: 5}
  template:
    metadata:
      name: "storefront-{{env}}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/fleet.git
        targetRevision: main
        path: storefront
        kustomize:
          replicas:
            - name: frontend
              count: "{{values.frontend.replicas}}"
      destination:
        name: in-cluster
        namespace: "storefront-{{env}}"
