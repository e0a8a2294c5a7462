apiVersion: v1
kind: Namespace
metadata:
  name: argoview
  labels:
    pod-security.kubernetes.io/enforce: restricted
