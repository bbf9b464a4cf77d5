{{/* Short enough for the longest suffix, and for the label that a StatefulSet derives from it. */}}
{{- define "topk.name" -}}
{{- $name := ternary .Release.Name (printf "%s-topk" .Release.Name) (contains "topk" .Release.Name) -}}
{{- if gt (len $name) 46 -}}
{{- $name = printf "%s-%s" (trunc 39 $name) (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name | replace "." "-" -}}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "topk.selector" -}}
app.kubernetes.io/name: {{ (first .).Chart.Name }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ component), then any maps of further labels. */}}
{{- define "topk.metadata" -}}
{{- $root := first . }}
{{- $component := index . 1 -}}
name: {{ include "topk.name" $root }}{{ if ne $component "server" }}-{{ $component }}{{ end }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "topk.selector" (list $root $component) | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  {{- range compact (slice . 2) }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "topk.image" -}}
{{- with .Values.image -}}
image: {{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
{{- end }}

{{/* What every pod has, for the restricted Pod Security level. Takes (list $ uid). */}}
{{- define "topk.pod" -}}
automountServiceAccountToken: false
# A Service named topk would otherwise set TOPK_PORT=tcp://...
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  seccompProfile:
    type: RuntimeDefault
{{- with (first .).Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "topk.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{- define "topk.bundledRedis" -}}
{{- if not (or .Values.externalRedis.url .Values.externalRedis.sentinels) }}true{{ end }}
{{- end }}

{{- define "topk.tokenSecret" -}}
{{- .Values.auth.existingSecret | default (printf "%s-tokens" (include "topk.name" .)) }}
{{- end }}

{{/* Takes (list $ secret key): the value that the cluster already holds there, else a new one. */}}
{{- define "topk.keptSecret" -}}
{{- $secret := lookup "v1" "Secret" (first .).Release.Namespace (index . 1) -}}
{{- dig "data" (last .) "" $secret | b64dec | default (randAlphaNum 40) -}}
{{- end }}

{{/* These two take a map from a volume's name to its Secret, and pass over the empty ones. */}}
{{- define "topk.mounts" -}}
- name: tmp
  mountPath: /tmp
{{- range $name, $secret := . }}
{{- if $secret }}
- name: {{ $name }}
  mountPath: /etc/topk/{{ $name }}
  readOnly: true
{{- end }}
{{- end }}
{{- end }}

{{- define "topk.volumes" -}}
- name: tmp
  emptyDir:
    sizeLimit: 64Mi
{{- range $name, $secret := . }}
{{- if $secret }}
- name: {{ $name }}
  secret:
    secretName: {{ $secret | quote }}
    defaultMode: 0440
{{- end }}
{{- end }}
{{- end }}

{{- define "topk.callerSecret" -}}
{{- .Values.tls.callerSecret | default .Values.tls.existingSecret }}
{{- end }}

{{/* A filter that prints the first token of a tokens file. */}}
{{- define "topk.firstToken" -}}
grep -m1 '^[^#]*:' | cut -d: -f2- | tr -d '[:space:]'
{{- end }}
