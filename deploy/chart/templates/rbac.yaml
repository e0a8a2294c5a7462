{{- $shared := include "argoview.sharedName" . }}
{{- $everything := .Values.argocd.readKubernetes }}
{{- $clusterWide := or $everything .Values.ocm -}}
# All that a sync needs. Only the Pods that sync run as this account.
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "argoview.metadata" (list . "") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $shared }}
  namespace: {{ quote .Values.argocd.namespace }}
  labels: {{- include "argoview.labels" (list . "") | nindent 4 }}
rules:
  {{- if $everything }}
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  # For cluster secrets. RBAC cannot narrow this to a label; docs/access.md says what it exposes.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
  {{- else }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: {{ include "argoview.configMapsToRead" . }}
    verbs: [get]
  {{- end }}
  {{- if $clusterWide }}
  # Optional: for the finding `decision-forbidden`.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $shared }}
  namespace: {{ quote .Values.argocd.namespace }}
  labels: {{- include "argoview.labels" (list . "") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $shared }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "argoview.name" . }}, namespace: {{ .Release.Namespace }}}
{{- if $clusterWide }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $shared }}
  labels: {{- include "argoview.labels" (list . "") | nindent 4 }}
rules:
  {{- if $everything }}
  # Only if Argo CD serves Applications or ApplicationSets in other namespaces.
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets]
    verbs: [list, watch]
  {{- end }}
  {{- if .Values.ocm }}
  # Only with Open Cluster Management. Add any other resource that a clusterDecisionResource generator reads.
  - apiGroups: [cluster.open-cluster-management.io]
    resources:
      - addonplacementscores
      - managedclusters
      - managedclustersetbindings
      - managedclustersets
      - placementdecisions
      - placements
    verbs: [list, watch]
  {{- end }}
  # Optional: for the finding `decision-forbidden`.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $shared }}
  labels: {{- include "argoview.labels" (list . "") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $shared }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "argoview.name" . }}, namespace: {{ .Release.Namespace }}}
{{- end }}
