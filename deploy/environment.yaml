# For every Pod that runs argoview. The Secret is yours to create.
- op: add
  path: /spec/template/spec/containers/0/envFrom
  value:
    - configMapRef: {name: argoview-settings}
    - secretRef: {name: argoview}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts
  value:
    - {name: instances, mountPath: /etc/argoview, readOnly: true}
    - {name: tmp, mountPath: /tmp}
- op: add
  path: /spec/template/spec/volumes
  value:
    - {name: instances, configMap: {name: argoview-instances}}
    - {name: tmp, emptyDir: {sizeLimit: 2Gi}}
