{{- $url := urlParse .Values.url }}
{{- $path := trimSuffix "/" $url.path | default "/" }}
{{- if .Values.httpRoute.parentRefs -}}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {{- include "argoview.metadata" (list . "") | nindent 2 }}
spec:
  parentRefs: {{- toYaml .Values.httpRoute.parentRefs | nindent 4 }}
  hostnames: [{{ lower $url.hostname | quote }}]
  rules:
    - matches:
        - path: {type: PathPrefix, value: {{ quote $path }}}
      # With the defaults written out, or Argo CD would show a difference.
      backendRefs:
        - {group: "", kind: Service, name: {{ include "argoview.name" . }}, port: 80, weight: 1}
{{- else if .Values.ingress.enabled -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "argoview.metadata" (list . "") | nindent 2 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if eq $url.scheme "https" }}
  tls:
    - hosts: [{{ lower $url.hostname | quote }}]
      {{- with .Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  {{- end }}
  rules:
    - host: {{ lower $url.hostname | quote }}
      http:
        paths:
          - path: {{ quote $path }}
            pathType: Prefix
            backend:
              service: {name: {{ include "argoview.name" . }}, port: {name: http}}
{{- end }}
