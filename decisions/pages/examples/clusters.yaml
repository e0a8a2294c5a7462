# Choose an instance to see its clusters too.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: log-agent
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - clusters:
        selector:
          matchLabels: {env: prod}
  template:
    metadata:
      name: "log-agent-{{.nameNormalized}}"
    spec:
      project: default
      source:
        repoURL: https://charts.example.com
        chart: log-agent
        targetRevision: 3.2.0
        helm:
          parameters:
            - name: region
              value: '{{index .metadata.labels "region" | default "none"}}'
      destination:
        server: "{{.server}}"
        namespace: logging
---
apiVersion: v1
kind: Secret
metadata:
  name: cluster-new
  labels:
    argocd.argoproj.io/secret-type: cluster
    env: prod
    region: eu
stringData:
  name: new-cluster
  server: https://new.example.com:6443
