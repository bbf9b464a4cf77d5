{{- if include "topk.bundledRedis" . }}
{{- $name := printf "%s-redis" (include "topk.name" .) }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "topk.metadata" (list . "redis") | nindent 2 }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  selector:
    matchLabels:
      {{- include "topk.selector" (list . "redis") | nindent 6 }}
  template:
    metadata:
      # No version here, so that a new release of the server does not restart Redis.
      labels:
        {{- include "topk.selector" (list . "redis") | nindent 8 }}
    spec:
      {{- include "topk.pod" (list . 999) | nindent 6 }}
      {{- with .Values.redis.scheduling }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      containers:
        - name: redis
          image: {{ .Values.redis.image | quote }}
          command: [redis-server]
          args: [
            --dir, /data,
            --requirepass, $(REDISCLI_AUTH),
            --appendonly, "yes",
            --appendfsync, always,
            --save, "",
            --maxmemory, {{ .Values.redis.maxMemory | quote }},
            --maxmemory-policy, noeviction,
          ]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef:
                  name: {{ $name }}
                  key: password
          ports:
            - name: redis
              containerPort: 6379
          # The port opens before the log is loaded, so a long load is not cut short.
          livenessProbe:
            tcpSocket:
              port: redis
            failureThreshold: 6
          readinessProbe:
            exec:
              command: [redis-cli, -e, ping]
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            {{- toYaml .Values.redis.resources | nindent 12 }}
          {{- include "topk.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.redis.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.redis.storage }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "topk.metadata" (list . "redis") | nindent 2 }}
spec:
  selector:
    {{- include "topk.selector" (list . "redis") | nindent 4 }}
  ports:
    - name: redis
      port: 6379
      targetPort: redis
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "topk.metadata" (list . "redis") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "topk.selector" (list . "redis") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "topk.selector" (list . "server") | nindent 14 }}
      ports:
        - port: redis
{{- end }}
