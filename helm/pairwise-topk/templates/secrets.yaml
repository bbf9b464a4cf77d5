{{- if not .Values.auth.existingSecret }}
{{- $lines := list }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "topk.metadata" (list . "tokens") | nindent 2 }}
data:
  {{- range .Values.auth.tenants }}
  {{- $key := printf "%s.token" . }}
  {{- $token := include "topk.keptSecret" (list $ (include "topk.tokenSecret" $) $key) }}
  {{- $lines = append $lines (printf "%s:%s\n" . $token) }}
  {{ $key }}: {{ b64enc $token | quote }}
  {{- end }}
  tokens: {{ join "" $lines | b64enc | quote }}
{{- end }}
{{- if include "topk.bundledRedis" . }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "topk.metadata" (list . "redis") | nindent 2 }}
data:
  {{- $name := printf "%s-redis" (include "topk.name" .) }}
  password: {{ include "topk.keptSecret" (list . $name "password") | b64enc | quote }}
{{- end }}
