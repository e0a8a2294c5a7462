apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: storefront
spec:
  generators:
    - list:
        elements:
          # Without goTemplate, every value is a string.
          - {env: qa, values: {replicas: "1", tag: 2.5.0-rc.1}}
          - {env: e2e, values: {replicas: "2", tag: 2.5.0-rc.1}}
          - {env: stage, values: {replicas: "3", tag: 2.4.1}}
          - {env: prod, values: {replicas: "5", tag: 2.4.0}}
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
              count: "{{values.replicas}}"
          images:
            - "frontend:{{values.tag}}"
      destination:
        name: in-cluster
        namespace: "storefront-{{env}}"
