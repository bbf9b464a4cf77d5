apiVersion: v1
kind: Service
metadata:
  {{- include "topk.metadata" (list . "server") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "topk.selector" (list . "server") | nindent 4 }}
  ports:
    - name: grpc
      port: {{ .Values.service.grpcPort }}
      targetPort: grpc
    - name: http
      port: {{ .Values.service.httpPort }}
      targetPort: http
---
# Resolves to every ready pod, so that a client can spread its calls over them.
apiVersion: v1
kind: Service
metadata:
  {{- include "topk.metadata" (list . "headless") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "topk.selector" (list . "server") | nindent 4 }}
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
