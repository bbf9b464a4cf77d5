# Build the project's Dockerfile, push it where your cluster can pull it, and name it here.
image:
  repository: pairwise-topk
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:...; takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Ignored while autoscaling is on.
replicaCount: 2

# One core serves calls, and each planner uses another while it plans.
resources:
  requests:
    cpu: 500m
    memory: 512Mi
  limits:
    memory: 2Gi

# Server settings, by their names in docs/settings.md. Each becomes a TOPK_ variable.
settings:
  log_format: json
  # Processes for each of the three sizes of selection; those for larger ones start on demand.
  planners: 1
  # Seconds that a stopping pod still serves, while Services and DNS forget it.
  drain_delay: 5
  # Seconds that calls in flight then get. The pod's grace period follows from these two.
  drain_timeout: 20
  # Seconds after which a client reconnects, and so finds new pods.
  max_connection_age: 300

auth:
  # Each tenant gets a generated token, which upgrades keep.
  tenants: [default]
  # A Secret of your own instead, with `tenant:token` lines under the key `tokens`.
  existingSecret: ""

tls:
  # A Secret with tls.crt and tls.key turns TLS on. The certificate should name
  # <service>.<namespace>.svc and <service>-headless.<namespace>.svc.
  existingSecret: ""
  # A Secret with a ca.crt. Callers must then show a certificate that it signed.
  clientCASecret: ""
  # The Secret that `helm test` and the notes call with: the ca.crt that signed the server's
  # certificate and, with clientCASecret, a client's tls.crt and tls.key. Default: existingSecret.
  callerSecret: ""

service:
  type: ClusterIP
  grpcPort: 50051
  # Metrics, and the voting and progress pages.
  httpPort: 8080
  annotations: {}

# The bundled Redis: one pod that syncs each write to its volume and never evicts.
redis:
  image: redis:7.2-alpine
  # Keep this at half of the memory limit or less: rewriting the log forks the process.
  maxMemory: 1gb
  resources:
    requests:
      cpu: 250m
      memory: 1Gi
    limits:
      memory: 2Gi
  # Kubernetes cannot change these two on upgrade. To grow the volume, edit its claim.
  storage: 8Gi
  storageClass: ""
  scheduling: {}

# A `url` or `sentinels` here replaces the bundled Redis.
externalRedis:
  # Redis 7 or later: redis://host:6379, or rediss://host:6379 for TLS. No password here.
  url: ""
  # Whether the url names a node of a Redis Cluster.
  cluster: false
  # For Sentinel: each as host:port, and the name of the master that they watch.
  # Leave the url empty then, or give a bare rediss:// for TLS.
  sentinels: []
  sentinelMaster: mymaster
  username: ""
  # A Secret with `password` and, if the sentinels ask for one, `sentinel-password`.
  existingSecret: ""
  # A Secret with the ca.crt that signed Redis's certificate.
  caSecret: ""

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # Percent of the CPU request.
  targetCPUUtilization: 100

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Limits who reaches the servers. The bundled Redis always admits the servers alone.
networkPolicy:
  enabled: false
  # NetworkPolicy peers that may use both ports. The default is every pod of this namespace.
  clients:
    - podSelector: {}
  # Peers that may use only the HTTP port, such as Prometheus or an ingress controller.
  httpClients: []

# nodeSelector, tolerations, affinity, topologySpreadConstraints and priorityClassName, as in a pod.
# Without topologySpreadConstraints, replicas prefer different nodes.
scheduling: {}

podAnnotations: {}
podLabels: {}

# The first two need the Prometheus Operator. `labels` are what your Prometheus selects by.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's dashboard sidecar.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
