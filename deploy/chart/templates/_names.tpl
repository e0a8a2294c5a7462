{{- define "argoview.name" -}}
{{- ternary .Release.Name (printf "%s-argoview" .Release.Name) (contains "argoview" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{/* The name of what lies outside the release's namespace, where another release may have its own. */}}
{{- define "argoview.sharedName" -}}
{{- list .Release.Namespace (include "argoview.name" .) | uniq | join "-" -}}
{{- end }}

{{/* These two take a list: the root, and the component or "". */}}
{{- define "argoview.labels" -}}
app.kubernetes.io/name: {{ include "argoview.name" (first .) }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "argoview.metadata" -}}
name: {{ list (include "argoview.name" (first .)) (last .) | compact | join "-" }}
namespace: {{ (first .).Release.Namespace }}
labels: {{- include "argoview.labels" . | nindent 2 }}
{{- end }}

{{- define "argoview.image" -}}
{{- $repository := .Values.image.repository }}
{{- if not $repository }}
{{- $github := "^(?:https://|ssh://git@|git@)github\\.com[:/]([^/]+/[^/]+?)(?:\\.git)?/?$" }}
{{- if not (regexMatch $github .Values.image.source) }}
{{- fail "set image.repository to the image, or image.source to the repository on GitHub whose releases have it" }}
{{- end }}
{{- $repository = regexReplaceAll $github .Values.image.source "ghcr.io/${1}" | lower }}
{{- end }}
{{- $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}
