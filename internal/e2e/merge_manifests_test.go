package e2e

// mergeAwkward has built-in objects that the server stores otherwise than they are written.
const mergeAwkward = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, creationTimestamp: null, annotations: {}}
spec:
  serviceName: db
  replicas: 0
  updateStrategy: {type: RollingUpdate}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: null}
    spec:
      hostNetwork: false
      tolerations: []
      containers:
      - name: db
        image: db:1
        env: [{name: EMPTY, value: ""}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
        resources: {limits: {cpu: 1000m, memory: 1000M}, requests: {cpu: 0.1, memory: 0.5Gi}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  strategy: {}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {creationTimestamp: null, labels: {app: web}}
    spec:
      securityContext: {}
      containers:
      - name: web
        image: web
        resources: {}
        ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]
        readinessProbe: {httpGet: {port: 53}, initialDelaySeconds: 0}
        volumeMounts: [{name: all, mountPath: /all, readOnly: false}]
      volumes:
      - {name: scratch}
      - name: all
        projected:
          sources:
          - serviceAccountToken: {path: token}
          - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
          - downwardAPI: {items: [{path: cpu, resourceFieldRef: {containerName: web, resource: limits.cpu}}]}
status: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {}
  ingress: [{ports: [{port: 80}], from: [{podSelector: {matchLabels: {}}}]}]
  egress: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nothing}
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nothing}
roleRef: {kind: Role, name: nothing}
subjects: [{kind: User, name: ann}, {kind: ServiceAccount, name: default, apiGroup: ""}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: yearly}
spec:
  schedule: 0 0 1 1 *
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: job, image: job}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 3
  behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
  metrics:
  - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1024Mi}}}
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}, matchExpressions: []}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  tls: []
  rules:
  - host: ""
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 53}}}}]}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: NodePort
  clusterIP: ""
  selector: {app: web}
  ports: [{name: tcp, port: 53, nodePort: null}, {name: udp, port: 53, protocol: UDP}]
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec: {clusterIP: None, selector: {app: db}, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {user: YW5u, empty: null}
stringData: {password: correct horse}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: filled-by-others}
data: {}
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits}
spec: {limits: [{type: Container, max: {cpu: 4000m}}]}
`

const mergeDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: fetchers.GROUP}
spec:
  group: GROUP
  scope: Namespaced
  preserveUnknownFields: false
  names: {kind: Fetcher, plural: fetchers}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              interval: {type: string, default: 1h}
              serial: {type: integer, format: int64}
              data:
                type: array
                items:
                  type: object
                  properties: {key: {type: string}, conversion: {type: string, default: Default}}
              targets:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name, zone]
                items:
                  type: object
                  required: [name]
                  properties: {name: {type: string}, zone: {type: string, default: any}}
`

const mergeCustom = `
apiVersion: GROUP/v1
kind: Fetcher
metadata: {name: one}
spec: {serial: 9007199254740993, data: [{key: a}, {key: b, conversion: Unicode}], targets: [{name: a}, {name: b, zone: north}]}
`
