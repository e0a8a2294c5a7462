# For every Pod that runs argoview. The Secret is yours to create.
# Each step adds one entry, since adding a whole list would replace what the workload has in it.
- op: add
  path: /spec/template/spec/containers/0/envFrom/0
  value: {configMapRef: {name: argoview-settings}}
- op: add
  path: /spec/template/spec/containers/0/envFrom/1
  value: {secretRef: {name: argoview}}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/0
  value: {name: instances, mountPath: /etc/argoview, readOnly: true}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/1
  value: {name: tmp, mountPath: /tmp}
- op: add
  path: /spec/template/spec/volumes/0
  value: {name: instances, configMap: {name: argoview-instances}}
- op: add
  path: /spec/template/spec/volumes/1
  value: {name: tmp, emptyDir: {sizeLimit: 2Gi}}
