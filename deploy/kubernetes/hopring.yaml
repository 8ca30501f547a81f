# A StatefulSet, although a node keeps only its cache: a pod that comes back under its name gets its
# old slots, so a rolling update moves no more of the cache than it must.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hopring
spec:
  replicas: 3
  serviceName: hopring-ring
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: {app.kubernetes.io/name: hopring}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hopring}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8081"}
    spec:
      terminationGracePeriodSeconds: 90
      # The variables that Kubernetes makes for a Service called hopring look like settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: hopring}
      containers:
        - name: hopring
          image: hopring
          args: [serve]
          envFrom:
            - configMapRef: {name: hopring}
            - secretRef: {name: hopring}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: HOPRING_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            # With IPv6 pods, write "[$(POD_IP)]:7946".
            - {name: HOPRING_CLUSTER_LISTEN, value: "$(POD_IP):7946"}
            - {name: HOPRING_JOIN, value: "hopring-ring:7946"}
            # Time for every proxy to learn that the pod is going.
            - {name: HOPRING_DRAIN_DELAY, value: 10s}
          ports:
            - {name: http, containerPort: 8080}
            - {name: ops, containerPort: 8081}
            - {name: gossip, containerPort: 7946}
            - {name: gossip-udp, containerPort: 7946, protocol: UDP}
            - {name: peer, containerPort: 7947}
          # A pod may start well before Cassandra does.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          # Patient, because a node that is killed cannot start again while the store is down.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            # For commands that are run in the pod, such as hopring store restore.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: hopring
spec:
  selector: {app.kubernetes.io/name: hopring}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# What --join resolves. It lists pods that are not ready, because a pod joins before it is.
apiVersion: v1
kind: Service
metadata:
  name: hopring-ring
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: hopring}
  ports:
    - {name: gossip, port: 7946, targetPort: gossip}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hopring
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: hopring}
