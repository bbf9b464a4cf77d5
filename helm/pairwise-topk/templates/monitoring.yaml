{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "topk.metadata" (list . "server" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "topk.selector" (list . "server") | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "topk.metadata" (list . "server" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- $release := printf "namespace=%q, job=%q" .Release.Namespace (include "topk.name" .) }}
  {{- .Files.Get "files/alerts.yaml" | replace `job=~".*topk.*"` $release | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "topk.metadata" (list . "dashboard" .Values.grafanaDashboard.labels) | nindent 2 }}
data:
  pairwise-topk.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
