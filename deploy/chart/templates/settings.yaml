apiVersion: v1
kind: ConfigMap
metadata: {{- include "argoview.metadata" (list . "settings") | nindent 2 }}
data: {{- include "argoview.environment" . | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "argoview.metadata" (list . "instances") | nindent 2 }}
data:
  instances.yaml: | {{- include "argoview.instancesFile" . | nindent 4 }}
  {{- with .Values.argocd.ca }}
  argocd-ca.pem: {{ quote . }}
  {{- end }}
  {{- with .Values.knownHosts }}
  known_hosts: {{ quote . }}
  {{- end }}
