{{/* Mistakes that span several values, which a schema would report obscurely. */}}
{{- with .Values.externalRedis }}
{{- if and (include "topk.bundledRedis" $) (or .existingSecret .caSecret .username .cluster) }}
{{- fail "externalRedis.url is missing; without it the bundled Redis would be used" }}
{{- else if and .cluster .sentinels }}
{{- fail "set externalRedis.cluster or externalRedis.sentinels, not both" }}
{{- else if and .caSecret (not (hasPrefix "rediss://" .url)) }}
{{- fail "externalRedis.caSecret needs an externalRedis.url that starts with rediss://" }}
{{- end }}
{{- end }}
{{- with .Values.tls }}
{{- if and (or .clientCASecret .callerSecret) (not .existingSecret) }}
{{- fail "tls.existingSecret is missing; without it there is no TLS" }}
{{- end }}
{{- end }}
