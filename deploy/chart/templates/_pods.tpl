{{/* What every Pod has. */}}
{{- define "argoview.podBasics" -}}
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
# Kubernetes would set variables such as ARGOVIEW_PORT for each Service.
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick .Values "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $key }}: {{- toYaml $value | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "argoview.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/*
The Pod of a component that runs argoview. It takes a map:
  root, component, command
  syncs     it reads Kubernetes, so it gets the service account and the kubeconfigs
  answers   it reads Argo CD's API and repositories, so it gets their secrets
Its container comes last, so that the caller can add to it.
*/}}
{{- define "argoview.pod" -}}
{{- $name := include "argoview.name" .root }}
{{- $values := .root.Values }}
{{- $hasSecrets := and (or .syncs .answers) (or $values.argocd.tokenSecret $values.credentials) }}
metadata:
  labels: {{- include "argoview.labels" (list .root .component) | nindent 4 }}
  annotations:
    # A change of the environment or of known_hosts then replaces the Pod. The instances file needs no restart.
    checksum/settings: {{ print (include "argoview.environment" .root) $values.knownHosts | sha256sum | trunc 16 | quote }}
    {{- if eq .component "web" }}
    prometheus.io/scrape: "true"
    prometheus.io/port: "8001"
    {{- end }}
spec:
  {{- include "argoview.podBasics" .root | nindent 2 }}
  # The Pod's first process then reaps what a stopped git or Helm leaves behind.
  shareProcessNamespace: true
  {{- if .syncs }}
  serviceAccountName: {{ $name }}
  {{- else }}
  automountServiceAccountToken: false
  {{- end }}
  {{- if eq .component "migration" }}
  restartPolicy: OnFailure
  {{- end }}
  volumes:
    - {name: instances, configMap: {name: {{ $name }}-instances}}
    - {name: tmp, emptyDir: {sizeLimit: 8Gi}}
    {{- if not $values.databaseSecret }}
    - {name: data, persistentVolumeClaim: {claimName: {{ $name }}}}
    {{- end }}
    {{- if .syncs }}
    - {name: credentials, secret: {secretName: {{ $name }}-credentials, optional: true}}
    {{- end }}
    {{- if $hasSecrets }}
    - name: secrets
      projected:
        defaultMode: 0440
        sources:
          {{- with $values.argocd.tokenSecret }}
          - secret: {name: {{ quote . }}, items: [{key: token, path: argocd-token}]}
          {{- end }}
          {{- range $number, $each := $values.credentials }}
          - secret:
              name: {{ quote .secret }}
              items: [{key: {{ include "argoview.credentialKey" . }}, path: credential-{{ $number }}}]
          {{- end }}
    {{- end }}
    {{- with $values.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  containers:
    - name: {{ .component }}
      image: {{ include "argoview.image" .root | quote }}
      command: {{ splitList " " .command | toJson }}
      {{- include "argoview.containerSecurity" . | nindent 6 }}
      resources: {{- toYaml (get $values .component).resources | nindent 8 }}
      envFrom:
        - configMapRef: {name: {{ $name }}-settings}
        {{- with $values.databaseSecret }}
        - secretRef: {name: {{ quote . }}}
        {{- end }}
        {{- with $values.extraEnvFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $values.signIn.clientSecret }}
      env:
        - {name: ARGOVIEW_OIDC_CLIENT_SECRET, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: clientSecret}}}
      {{- end }}
      volumeMounts:
        - {name: instances, mountPath: /etc/argoview, readOnly: true}
        - {name: tmp, mountPath: /tmp}
        {{- if not $values.databaseSecret }}
        - {name: data, mountPath: /var/lib/argoview}
        {{- end }}
        {{- if .syncs }}
        - {name: credentials, mountPath: /etc/argoview-credentials, readOnly: true}
        {{- end }}
        {{- if $hasSecrets }}
        - {name: secrets, mountPath: /etc/argoview-secrets, readOnly: true}
        {{- end }}
        {{- if $values.knownHosts }}
        - {name: instances, mountPath: /etc/ssh/ssh_known_hosts, subPath: known_hosts, readOnly: true}
        {{- end }}
        {{- with $values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
