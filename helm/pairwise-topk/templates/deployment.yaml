{{- $secrets := dict
  "tokens" (include "topk.tokenSecret" .)
  "tls" .Values.tls.existingSecret
  "client-ca" .Values.tls.clientCASecret
  "redis-ca" .Values.externalRedis.caSecret
-}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topk.metadata" (list . "server") | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "topk.selector" (list . "server") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "topk.selector" (list . "server") | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "topk.pod" (list . 65532) | nindent 6 }}
      terminationGracePeriodSeconds: {{ addf .Values.settings.drain_delay .Values.settings.drain_timeout 5 | ceil | int }}
      {{- with .Values.scheduling }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- if not (hasKey .Values.scheduling "topologySpreadConstraints") }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "topk.selector" (list . "server") | nindent 14 }}
      {{- end }}
      containers:
        - name: server
          {{- include "topk.image" . | nindent 10 }}
          args: [serve]
          env:
            {{- include "topk.env" . | trim | nindent 12 }}
          ports:
            - name: grpc
              containerPort: 50051
            - name: http
              containerPort: 8080
          startupProbe:
            {{- include "topk.probe" (list . "liveness" "/healthz") | nindent 12 }}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            {{- include "topk.probe" (list . "liveness" "/healthz") | nindent 12 }}
          readinessProbe:
            {{- include "topk.probe" (list . "" "/readyz") | nindent 12 }}
            periodSeconds: 3
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          {{- include "topk.containerSecurity" . | nindent 10 }}
          volumeMounts:
            {{- include "topk.mounts" $secrets | nindent 12 }}
      volumes:
        {{- include "topk.volumes" $secrets | nindent 8 }}
