{{- define "topk.env" -}}
{{- $settings := dict "host" "0.0.0.0" "port" 50051 "http_port" 8080 -}}
{{- $_ := set $settings "tokens_file" "/etc/topk/tokens/tokens" -}}

{{- if .Values.tls.existingSecret -}}
{{- $_ = set $settings "tls_cert_file" "/etc/topk/tls/tls.crt" -}}
{{- $_ = set $settings "tls_key_file" "/etc/topk/tls/tls.key" -}}
{{- end -}}
{{- if .Values.tls.clientCASecret -}}
{{- $_ = set $settings "tls_client_ca_file" "/etc/topk/client-ca/ca.crt" -}}
{{- end -}}

{{- $redis := .Values.externalRedis -}}
{{- if include "topk.bundledRedis" . -}}
{{- $name := printf "%s-redis" (include "topk.name" .) -}}
{{- $redis = dict "url" (printf "redis://%s:6379" $name) "existingSecret" $name -}}
{{- end -}}
{{- $_ = set $settings "redis_url" $redis.url -}}
{{- if $redis.cluster -}}
{{- $_ = set $settings "redis_mode" "cluster" -}}
{{- else if $redis.sentinels -}}
{{- $_ = set $settings "redis_mode" "sentinel" -}}
{{- $_ = set $settings "redis_sentinels" (join "," $redis.sentinels) -}}
{{- $_ = set $settings "redis_sentinel_master" $redis.sentinelMaster -}}
{{- end -}}
{{- $_ = set $settings "redis_username" $redis.username -}}
{{- if $redis.caSecret -}}
{{- $_ = set $settings "redis_ca_file" "/etc/topk/redis-ca/ca.crt" -}}
{{- end -}}

{{- range $name, $value := $settings -}}
{{- if not $value }}{{ $_ = unset $settings $name }}{{ end -}}
{{- end -}}
{{- range $name, $value := mergeOverwrite $settings .Values.settings }}
- name: TOPK_{{ upper $name }}
  {{- /* As JSON, because Go prints a million as 1e+06. */}}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
{{- end }}
{{- with $redis.existingSecret }}
- name: TOPK_REDIS_PASSWORD
  valueFrom:
    secretKeyRef:
      name: {{ quote . }}
      key: password
{{- if $redis.sentinels }}
- name: TOPK_REDIS_SENTINEL_PASSWORD
  valueFrom:
    secretKeyRef:
      name: {{ quote . }}
      key: sentinel-password
      optional: true
{{- end }}
{{- end }}
{{- end }}

{{/* Takes (list $ gRPC-service HTTP-path). The kubelet's gRPC probes cannot speak TLS. */}}
{{- define "topk.probe" -}}
{{- if (first .).Values.tls.existingSecret -}}
httpGet:
  port: http
  path: {{ last . }}
{{- else -}}
grpc:
  port: 50051
  service: {{ index . 1 | quote }}
{{- end }}
timeoutSeconds: 3
{{- end }}
