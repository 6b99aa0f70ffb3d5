# A group of three in Kubernetes. It has not been run, for want of a cluster.
#
#   kubectl create secret generic sheaf \
#     --from-literal group-secret="$(openssl rand -hex 32)" --from-literal password="$(openssl rand -hex 16)"
#   kubectl apply -f kubernetes.yaml
#
# Build the Dockerfile, and name your image below. Clients take sheaf-0.sheaf, sheaf-1.sheaf and
# sheaf-2.sheaf as their Sentinels. To change the size, use join and GROUP REMOVE, not replicas alone.
apiVersion: v1
kind: Service
metadata:
  name: sheaf
spec:
  clusterIP: None
  publishNotReadyAddresses: true # the founders must find each other before any is ready
  selector: { app: sheaf }
  ports:
    - { name: resp, port: 6379 }
    - { name: http, port: 6380 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sheaf
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: sheaf }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sheaf
spec:
  serviceName: sheaf
  replicas: 3
  podManagementPolicy: Parallel # for the same reason; updates still go one at a time
  selector:
    matchLabels: { app: sheaf }
  template:
    metadata:
      labels: { app: sheaf }
    spec:
      securityContext: { runAsNonRoot: true, fsGroup: 65532 }
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app: sheaf }
      containers:
        - name: sheaf
          image: sheaf
          args:
            - --members=sheaf-0.$(DOMAIN):6379,sheaf-1.$(DOMAIN):6379,sheaf-2.$(DOMAIN):6379
            - --announce=$(POD).$(DOMAIN):6379
            - --maxmemory=1gb
            - --http=0.0.0.0:6380
          env:
            - name: POD
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            - { name: DOMAIN, value: sheaf.$(NAMESPACE).svc }
            - { name: SHEAF_GROUP_SECRET_FILE, value: /secrets/group-secret }
            - { name: SHEAF_REQUIREPASS_FILE, value: /secrets/password }
          resources:
            requests: { memory: 2560Mi }
            limits: { memory: 2560Mi }
          # There is no liveness probe: a node without a leader gains nothing from a restart.
          readinessProbe:
            httpGet: { path: /healthz, port: 6380 }
            periodSeconds: 2
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: secrets, mountPath: /secrets, readOnly: true }
      volumes:
        - name: secrets
          secret: { secretName: sheaf }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 8Gi }
