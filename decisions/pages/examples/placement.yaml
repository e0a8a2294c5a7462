apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: edge-cache
spec:
  generators:
    - clusterDecisionResource:
        configMapRef: example-placements
        labelSelector:
          matchLabels:
            cluster.open-cluster-management.io/placement: example-edge
  template:
    metadata:
      name: "edge-cache-{{name}}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/fleet.git
        targetRevision: main
        path: edge-cache
      destination:
        server: "{{server}}"
        namespace: cache
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: example-placements
data:
  apiVersion: cluster.open-cluster-management.io/v1beta1
  kind: placementdecisions # the plural; try PlacementDecision
  statusListKey: decisions
  matchKey: clusterName
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: PlacementDecision
metadata:
  name: example-edge-decision-1
  labels:
    cluster.open-cluster-management.io/placement: example-edge
status:
  decisions:
    - {clusterName: in-cluster, reason: ""}
