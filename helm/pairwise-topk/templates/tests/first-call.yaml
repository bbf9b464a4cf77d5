{{- $secrets := dict "tokens" (include "topk.tokenSecret" .) "tls" (include "topk.callerSecret" .) -}}
# Lists selections, which takes the Service, TLS, a token and Redis to work.
apiVersion: v1
kind: Pod
metadata:
  {{- include "topk.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  {{- include "topk.pod" (list . 65532) | nindent 2 }}
  restartPolicy: Never
  {{- with pick .Values.scheduling "nodeSelector" "tolerations" }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  containers:
    - name: test
      {{- include "topk.image" . | nindent 6 }}
      command:
        - sh
        - -c
        - |
          TOPK_TOKEN=`</etc/topk/tokens/tokens {{ include "topk.firstToken" . }}` exec topk list
      env:
        - name: TOPK_SERVER
          value: {{ include "topk.name" . }}.{{ .Release.Namespace }}.svc:{{ .Values.service.grpcPort }}
        {{- if .Values.tls.existingSecret }}
        - name: TOPK_CA_FILE
          value: /etc/topk/tls/ca.crt
        {{- end }}
        {{- if .Values.tls.clientCASecret }}
        - name: TOPK_CERT_FILE
          value: /etc/topk/tls/tls.crt
        - name: TOPK_KEY_FILE
          value: /etc/topk/tls/tls.key
        {{- end }}
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
        limits:
          memory: 256Mi
      {{- include "topk.containerSecurity" . | nindent 6 }}
      volumeMounts:
        {{- include "topk.mounts" $secrets | nindent 8 }}
  volumes:
    {{- include "topk.volumes" $secrets | nindent 4 }}
