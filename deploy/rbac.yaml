# Generated from chart/ by `make deploy`. Change it with a patch in kustomization.yaml.
---
# All that a sync needs. Only the Pods that sync run as this account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: argoview
  namespace: argoview
  labels:
    app.kubernetes.io/name: argoview
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: argoview
  labels:
    app.kubernetes.io/name: argoview
rules:
  # Only if Argo CD serves Applications or ApplicationSets in other namespaces.
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets]
    verbs: [list, watch]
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
  # Optional: for the finding `decision-forbidden`.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: argoview
  labels:
    app.kubernetes.io/name: argoview
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: argoview}
subjects:
  - {kind: ServiceAccount, name: argoview, namespace: argoview}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: argoview
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: argoview
rules:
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
  # Optional: for the finding `decision-forbidden`.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: argoview
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: argoview
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: argoview}
subjects:
  - {kind: ServiceAccount, name: argoview, namespace: argoview}
