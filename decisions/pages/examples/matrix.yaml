apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: services
spec:
  goTemplate: true
  generators:
    - matrix:
        generators:
          - list:
              elements:
                - {env: stage, autoSync: true, replicas: 1}
                - {env: prod, autoSync: false, replicas: 4}
          - list:
              elements:
                - {service: Cart}
                - {service: Search}
  template:
    metadata:
      name: "{{lower .service}}-{{.env}}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/fleet.git
        targetRevision: main
        path: "charts/{{lower .service}}"
        helm:
          parameters:
            - {name: replicaCount, value: "{{.replicas}}"}
      destination:
        name: in-cluster
        namespace: "shop-{{.env}}"
  templatePatch: |
    {{- if .autoSync }}
    spec:
      syncPolicy:
        automated: {prune: true}
    {{- end }}
