{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "topk.metadata" (list . "server") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "topk.selector" (list . "server") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # The test pod also keeps this list from being empty, which would admit everyone.
    - from:
        - podSelector:
            matchLabels:
              {{- include "topk.selector" (list . "test") | nindent 14 }}
        {{- with .Values.networkPolicy.clients }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      ports:
        - port: grpc
        - port: http
    {{- with .Values.networkPolicy.httpClients }}
    - from:
        {{- toYaml . | nindent 8 }}
      ports:
        - port: http
    {{- end }}
{{- end }}
