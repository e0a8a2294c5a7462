# For every Pod.
- op: add
  path: /spec/template/spec/securityContext
  value:
    runAsNonRoot: true
    runAsUser: 10001
    seccompProfile: {type: RuntimeDefault}
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
# Kubernetes would set variables such as ARGOVIEW_PORT for each Service.
- op: add
  path: /spec/template/spec/enableServiceLinks
  value: false
