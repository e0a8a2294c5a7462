{{- define "argoview.configMapsToRead" -}}
{{- $names := concat (list "argocd-cm" "argocd-rbac-cm" "argocd-cmd-params-cm") .Values.argocd.configMaps }}
{{- if .Values.ocm }}
{{- $names = concat $names (list "ocm-placement-generator" "acm-placement") }}
{{- end }}
{{- uniq $names | toJson }}
{{- end }}

{{- define "argoview.credentialKey" -}}
{{- ternary "sshPrivateKey" "password" (regexMatch "^(ssh://|[^/:@]+@)" .url) -}}
{{- end }}

{{- define "argoview.instancesFile" -}}
{{- $argocd := .Values.argocd }}
{{- $instance := dict "name" $argocd.name "inCluster" true "namespace" $argocd.namespace }}
{{- if or $argocd.url (not $argocd.readKubernetes) }}
{{- $_ := required "set argocd.url to Argo CD's address" $argocd.url | set $instance "argocd" }}
{{- $_ := required "set argocd.tokenSecret to the Secret that holds Argo CD's token" $argocd.tokenSecret }}
{{- $_ := set $instance "tokenFile" "/etc/argoview-secrets/argocd-token" }}
{{- if $argocd.ca }}
{{- $_ := set $instance "caFile" "argocd-ca.pem" }}
{{- end }}
{{- end }}
{{- if not $argocd.readKubernetes }}
{{- $names := include "argoview.configMapsToRead" . | fromJsonArray }}
{{- $_ := dict "configMaps" $names "decisions" .Values.ocm | set $instance "fromKubernetes" }}
{{- end }}
{{- $file := deepCopy .Values.config }}
{{- /* An entry of `config.instances` with the same name adds its keys, such as `interval`. */}}
{{- $others := list }}
{{- range $file.instances }}
{{- if eq (toString .name) $argocd.name }}
{{- $instance = mergeOverwrite $instance . }}
{{- else }}
{{- $others = append $others . }}
{{- end }}
{{- end }}
{{- $_ := prepend $others $instance | set $file "instances" }}
{{- range $number, $each := .Values.credentials }}
{{- $key := ternary "passwordFile" "sshKeyFile" (eq (include "argoview.credentialKey" $each) "password") }}
{{- $entry := set (omit $each "secret") $key (printf "/etc/argoview-secrets/credential-%d" $number) }}
{{- $_ := append ($file.credentials | default list) $entry | set $file "credentials" }}
{{- end }}
{{- toYaml $file }}
{{- end }}

{{- define "argoview.environment" -}}
{{- $signIn := .Values.signIn }}
{{- $env := dict "ARGOVIEW_AUTH" $signIn.mode "ARGOVIEW_CONFIG" "/etc/argoview/instances.yaml" }}
{{- $_ := required "set url to the address that users open" .Values.url | set $env "ARGOVIEW_URL" }}
{{- if eq $signIn.mode "proxy" }}
{{- $_ := join "," $signIn.trustedProxies | required "set signIn.trustedProxies" | set $env "ARGOVIEW_TRUSTED_PROXIES" }}
{{- else }}
{{- $_ := or $signIn.issuer .Values.argocd.url | required "set argocd.url to Argo CD's address, or signIn.issuer" }}
{{- $_ := $signIn.issuer | default (printf "%s/api/dex" (trimSuffix "/" .Values.argocd.url)) | set $env "ARGOVIEW_OIDC_ISSUER" }}
{{- $_ := set $env "ARGOVIEW_OIDC_CLIENT_ID" $signIn.clientId }}
{{- if and .Values.argocd.ca (not $signIn.issuer) }}
{{- $_ := set $env "ARGOVIEW_OIDC_CA_FILE" "/etc/argoview/argocd-ca.pem" }}
{{- end }}
{{- end }}
{{- if .Values.databaseSecret }}
{{- $_ := set $env "ARGOVIEW_HOME" "/tmp/argoview" }}
{{- $_ := printf "redis://%s-redis:6379/0" (include "argoview.name" .) | set $env "REDIS_URL" }}
{{- else }}
{{- $_ := set $env "ARGOVIEW_HOME" "/var/lib/argoview/data" }}
{{- end }}
{{- range $name, $value := .Values.env }}
{{- $_ := toString $value | set $env $name }}
{{- end }}
{{- toYaml $env }}
{{- end }}
