# The grammar of the objects on which the strict fake is compared with the server.
# A field whose name ends in "~" is optional, and {any: [...]} stands for one of its items.
# One that ends in "^" is stray: only a mutation adds it.
parts:
  - &labels {app: db, tier~: back}
  - &selector {matchLabels: {app: db}, matchExpressions~: [{key: app, operator: In, values: [db, other]}]}
  - &share {any: [1, 2, 10%, 100%]}
  - &port {any: [8080, http]}
  - &fieldRef {fieldPath: {any: [metadata.name, metadata.namespace, "metadata.labels['app']"]}, apiVersion~: v1}
  - &files [{key: config.yaml, path: etc/config.yaml, mode~: 256}]
  - &timing {initialDelaySeconds~: 5, periodSeconds~: 20, timeoutSeconds~: 3, failureThreshold~: 5, successThreshold~: 1, terminationGracePeriodSeconds^: 5}
  - &probe
    any:
      - {<<: *timing, httpGet: {port: *port, path~: /healthz, scheme~: HTTPS, httpHeaders~: [{name: X-Probe, value: "1"}]}}
      - {<<: *timing, tcpSocket: {port: *port}}
      - {<<: *timing, exec: {command: [check]}}
      - {<<: *timing, grpc: {port: 9090}}
  - &hook {any: [{exec: {command: [drain]}}, {httpGet: {port: *port}}, {sleep: {seconds: 5}}]}
  - &seccomp {any: [{type: RuntimeDefault}, {type: Localhost, localhostProfile: db.json}]}
  - &image {any: [db, "db:16", "db:latest", "registry.test:5000/team/db", "registry.test/db:v1.2"]}
  - &resources
    any:
      - {requests~: {cpu: {any: [100m, "0.5", 100u]}, memory~: 64Mi}, limits~: {cpu~: "1", memory: 1Gi, ephemeral-storage~: 2G}}
      - {requests~: {example.com/gpu: "1"}, limits: {example.com/gpu: "1", memory: 1Gi, hugepages-2Mi~: 4Mi}}
  - &env
    - {name: MODE, value~: fast}
    - name: FROM
      valueFrom:
        any:
          - {secretKeyRef: {name: db, key: password, optional~: true}}
          - {configMapKeyRef: {name: db, key: mode}}
          - {fieldRef: *fieldRef}
          - {fieldRef: {fieldPath: status.podIP}}
          - {resourceFieldRef: {resource: {any: [limits.cpu, requests.memory]}, divisor~: "1"}}
  - &container
    name: main
    image: *image
    imagePullPolicy~: {any: [Always, Never]}
    args~: [--verbose]
    restartPolicy^: Always
    resizePolicy~: [{resourceName: cpu, restartPolicy: {any: [NotRequired, RestartContainer]}}]
    volumeDevices^: [{name: data, devicePath: /dev/db}]
    ports~: [{name~: http, containerPort: 8080, hostPort~: 8080}, {name: metrics, containerPort: 9090, protocol~: UDP}]
    env~: *env
    envFrom~: [{any: [{configMapRef: {name: db}, prefix~: DB_}, {secretRef: {name: db}}]}]
    resources~: *resources
    volumeMounts~: [{name: data, mountPath: /data, subPath~: db, subPathExpr^: $(MODE)}, {name: config, mountPath: /etc/db, readOnly~: true, mountPropagation~: None}]
    livenessProbe~: *probe
    readinessProbe~: *probe
    startupProbe~: *probe
    lifecycle~: {preStop~: *hook, postStart~: *hook}
    terminationMessagePolicy~: FallbackToLogsOnError
    securityContext~:
      {runAsUser~: 999, runAsNonRoot~: true, allowPrivilegeEscalation~: false, privileged~: false, capabilities~: {drop: [ALL]}, seccompProfile~: *seccomp}
  - &claim
    accessModes: [{any: [ReadWriteOnce, ReadWriteMany, ReadWriteOncePod]}]
    resources: {requests: {storage: {any: [1Gi, 1024Mi, 2Gi, 500M]}}}
    storageClassName~: fast
    volumeMode~: {any: [Filesystem, Block]}
    selector~: *selector
    dataSource~: {any: [{kind: PersistentVolumeClaim, name: old}, {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: old}]}
  - &volumes
    - any:
        - {name: data}
        - {name: data, emptyDir: {medium~: Memory, sizeLimit~: 1Gi}}
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: data, hostPath: {path: /var/db, type~: Directory}}
        - {name: data, nfs: {server: nfs.test, path: /db}}
        - {name: data, csi: {driver: csi.test}}
        - {name: data, ephemeral: {volumeClaimTemplate: {spec: *claim}}}
    - any:
        - {name: config, configMap: {name: db, items~: *files, defaultMode~: 288}}
        - {name: config, secret: {secretName: db, items~: *files, defaultMode~: 256}}
        - {name: config, downwardAPI: {items: [{path: name, fieldRef: *fieldRef}, {path: cpu, resourceFieldRef: {containerName: main, resource: limits.cpu}}]}}
        - name: config
          projected:
            sources:
              - {any: [{secret: {name: db, items~: *files}}, {configMap: {name: db, items~: *files}}]}
              - {any: [{serviceAccountToken: {path: token, expirationSeconds~: 7200}}, {downwardAPI: {items: [{path: name, fieldRef: *fieldRef}]}}]}
  - &term {topologyKey: kubernetes.io/hostname, labelSelector~: *selector, namespaces~: [shop]}
  - &nodeTerm {matchExpressions: [{any: [{key: disk, operator: In, values: [ssd]}, {key: disk, operator: Exists}, {key: cores, operator: Gt, values: ["4"]}]}]}
  - &podAffinity
    requiredDuringSchedulingIgnoredDuringExecution~: [*term]
    preferredDuringSchedulingIgnoredDuringExecution~: [{weight: 50, podAffinityTerm: *term}]
  - &pod
    containers: {any: [[*container], [*container, {name: exporter, image: *image, env~: *env}]]}
    initContainers~:
      - any: [{name: init, image: *image, resources~: *resources, livenessProbe^: *probe}, {name: proxy, image: *image, restartPolicy: Always, readinessProbe~: *probe}]
    volumes: *volumes
    serviceAccountName~: db
    nodeSelector~: {disk: ssd}
    terminationGracePeriodSeconds~: 60
    imagePullSecrets~: [{name: registry}]
    hostNetwork~: {any: [true, false]}
    hostname~: db
    hostPID~: true
    shareProcessNamespace^: true
    os~: {name: linux}
    schedulingGates~: [{name: example.com/gate}]
    subdomain~: peers
    dnsPolicy~: {any: [Default, ClusterFirstWithHostNet]}
    dnsConfig~: {nameservers~: [127.0.0.53], searches~: [shop.test], options~: [{name: ndots, value: "2"}]}
    hostAliases~: [{ip: 127.0.0.2, hostnames: [db.test]}]
    readinessGates~: [{conditionType: example.com/ready}]
    securityContext~: {fsGroup~: 999, runAsGroup~: 999, fsGroupChangePolicy~: OnRootMismatch, supplementalGroups~: [4], sysctls~: [{name: kernel.shm_rmid_forced, value: "1"}], seccompProfile~: *seccomp}
    tolerations~:
      - any: [{key: dedicated, value: db, operator~: Equal, effect~: NoSchedule}, {operator: Exists}, {key: spot, operator: Exists, effect: NoExecute, tolerationSeconds: 30}]
    topologySpreadConstraints~: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, minDomains~: 2, labelSelector~: *selector}]
    affinity~:
      podAffinity~: *podAffinity
      podAntiAffinity~: *podAffinity
      nodeAffinity~:
        requiredDuringSchedulingIgnoredDuringExecution~: {nodeSelectorTerms: [*nodeTerm]}
        preferredDuringSchedulingIgnoredDuringExecution~: [{weight: 1, preference: *nodeTerm}]
  - &template {metadata: {labels: *labels, annotations~: {example.com/hash: abc}}, spec: {<<: *pod, restartPolicy~: Always, activeDeadlineSeconds^: 60}}
  - &controller {selector: *selector, template: *template, minReadySeconds~: 10}
  - &jobBase
    template: {metadata~: {labels: *labels}, spec: {<<: *pod, restartPolicy: Never, activeDeadlineSeconds~: 600}}
    parallelism~: {any: [1, 2]}
    backoffLimit~: 2
    selector^: *selector
    manualSelector^: true
    maxFailedIndexes^: 1
    activeDeadlineSeconds~: 900
    ttlSecondsAfterFinished~: 3600
    suspend~: {any: [true, false]}
    podFailurePolicy~:
      rules: [{any: [{action: FailJob, onExitCodes: {containerName~: main, operator: In, values: [1, 42]}}, {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}]
  - &job
    any:
      - {<<: *jobBase, completions~: 3, podReplacementPolicy~: Failed}
      - {<<: *jobBase, template: {spec: {containers: [{name: main, image: *image}], restartPolicy: {any: [Never, OnFailure]}}}}
      - {<<: *jobBase, completionMode: Indexed, completions: {any: [2, 3]}, backoffLimitPerIndex~: 1}
  - &servicePorts
    any:
      - [{port: 5432, name~: sql, targetPort~: *port}]
      - [{port: 5432, name: sql, appProtocol~: postgresql}, {port: {any: [5432, 53]}, name: dns, protocol: UDP}]
  - &nodePorts {any: [*servicePorts, [{port: 5432, name: sql, nodePort: 30041}, {port: 80, name: http, nodePort~: 30043}]]}
  - &service
    selector~: *labels
    sessionAffinity~: {any: [ClientIP, None]}
    sessionAffinityConfig~: {clientIP: {timeoutSeconds~: 60}}
    internalTrafficPolicy~: Local
    ipFamilyPolicy~: {any: [SingleStack, SingleStack, PreferDualStack, PreferDualStack, RequireDualStack]}
    ipFamilies~: {any: [[IPv4], [IPv4], [IPv4], [IPv6], [IPv4, IPv6]]}
    publishNotReadyAddresses~: true
    trafficDistribution~: PreferClose
    healthCheckNodePort^: 30047
  - &backend {service: {name: db, port: {any: [{number: 80}, {name: http}]}}}
  - &peers [{any: [{podSelector: *selector, namespaceSelector~: {}}, {ipBlock: {cidr: 10.1.0.0/16, except~: [10.1.2.0/24]}}]}]
  - &policyPorts [{any: [{port: *port, protocol~: UDP}, {port: 8000, endPort: 8100}]}]

kinds:
  - apiVersion: apps/v1
    kind: Deployment
    spec:
      <<: *controller
      replicas~: {any: [0, 2]}
      revisionHistoryLimit~: 3
      progressDeadlineSeconds~: 120
      strategy~: {any: [{type: Recreate}, {type~: RollingUpdate, rollingUpdate~: {maxSurge~: *share, maxUnavailable~: {any: [0, *share]}}}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    spec:
      <<: *controller
      replicas~: {any: [0, 2]}
      serviceName~: {any: [db, peers]}
      revisionHistoryLimit~: 3
      podManagementPolicy~: {any: [Parallel, OrderedReady]}
      ordinals~: {start: 1}
      updateStrategy~: {any: [{type: OnDelete}, {type~: RollingUpdate, rollingUpdate~: {partition~: 1}}]}
      persistentVolumeClaimRetentionPolicy~: {whenDeleted~: Delete, whenScaled~: Delete}
      volumeClaimTemplates~: [{metadata: {name: {any: [data, wal]}, labels~: *labels}, spec: *claim}]
  - apiVersion: apps/v1
    kind: DaemonSet
    spec:
      <<: *controller
      updateStrategy~: {any: [{type: OnDelete}, {rollingUpdate: {maxUnavailable~: *share}}, {rollingUpdate: {maxUnavailable: 0, maxSurge: *share}}]}
  - {apiVersion: apps/v1, kind: ReplicaSet, spec: {<<: *controller, replicas~: 0}}
  - {apiVersion: v1, kind: Pod, spec: {<<: *pod, serviceAccountName: db, restartPolicy~: {any: [Never, OnFailure]}, activeDeadlineSeconds~: 600}}
  - {apiVersion: batch/v1, kind: Job, spec: *job}
  - apiVersion: batch/v1
    kind: CronJob
    spec:
      schedule: {any: ["0 3 29 2 *", "@yearly", "*/5 1-3 1 JAN ?"]}
      timeZone~: {any: [Etc/UTC, Europe/Paris]}
      concurrencyPolicy~: {any: [Forbid, Replace]}
      startingDeadlineSeconds~: 60
      successfulJobsHistoryLimit~: 0
      suspend~: true
      jobTemplate: {spec: *job}
  - apiVersion: v1
    kind: Service
    spec:
      any:
        - {<<: *service, type~: ClusterIP, ports: *servicePorts, clusterIP~: 127.64.0.77, externalIPs~: [192.0.2.1]}
        - {<<: *service, clusterIP: None, ports~: *servicePorts}
        - {<<: *service, type: NodePort, ports: *nodePorts, externalTrafficPolicy~: Local}
        - <<: *service
          type: LoadBalancer
          ports: *nodePorts
          externalTrafficPolicy~: Local
          allocateLoadBalancerNodePorts~: false
          loadBalancerClass~: example.com/internal
          loadBalancerSourceRanges~: [10.1.0.0/16]
        - {type: ExternalName, externalName: db.example.test, ports~: *servicePorts}
  - {apiVersion: v1, kind: PersistentVolumeClaim, spec: *claim}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    spec: {any: [{selector~: *selector, minAvailable: *share}, {selector: *selector, maxUnavailable: *share, unhealthyPodEvictionPolicy~: AlwaysAllow}]}
  - {apiVersion: v1, kind: ConfigMap, immutable~: {any: [true, false]}, data~: {db.conf: "a=1", mode~: fast}, binaryData~: {logo: AAEC, mode~: AAEC}}
  - any:
      - {apiVersion: v1, kind: Secret, immutable~: true, type~: {any: [Opaque, example.com/own]}, data~: {password: AAEC}, stringData~: {user: db}}
      - {apiVersion: v1, kind: Secret, type: kubernetes.io/tls, stringData: {tls.crt: a, tls.key: b}}
      - {apiVersion: v1, kind: Secret, type: kubernetes.io/basic-auth, stringData: {username: a, password~: b}}
      - {apiVersion: v1, kind: Secret, type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: a}}
      - {apiVersion: v1, kind: Secret, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    spec:
      ingressClassName~: nginx
      defaultBackend~: *backend
      tls~: [{hosts: [db.example.test], secretName~: tls}]
      rules: [{host~: {any: [db.example.test, "*.example.test"]}, http: {paths: [{path: /api, pathType: {any: [Prefix, Exact, ImplementationSpecific]}, backend: *backend}]}}]
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    spec: {podSelector: *selector, policyTypes~: [Ingress, Egress], ingress~: [{from~: *peers, ports~: *policyPorts}], egress~: [{to~: *peers, ports~: *policyPorts}]}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{apiGroups: [apps], resources: [deployments], resourceNames~: [db], verbs: [get]}]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    roleRef: {apiGroup~: rbac.authorization.k8s.io, kind: Role, name: {any: [db, other]}}
    subjects~: [{any: [{kind: ServiceAccount, name: db, namespace~: shop}, {kind: User, name: ann}, {kind: Group, name: ops, apiGroup~: rbac.authorization.k8s.io}]}]
  - apiVersion: strict.syncline.test/v1
    kind: Store
    spec~:
      engine: {any: [postgres, mysql]}
      replicas~: {any: [3, null]}
      ratio~: 0.25
      note~: {any: [text, null]}
      backup~: {schedule~: daily, keep~: 3}
      users~: [{name: ann, role~: admin}, {name: bob}]
      pools~: {main: {size~: 5}}
      zones~: [a, b]

definition:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: stores.strict.syncline.test}
  spec:
    group: strict.syncline.test
    scope: Namespaced
    names: {kind: Store, plural: stores}
    versions:
      - name: v1
        served: true
        storage: true
        subresources: {status: {}}
        schema:
          openAPIV3Schema:
            type: object
            properties:
              status: {type: object, default: {}, properties: {phase: {type: string, default: New}}}
              spec:
                type: object
                required: [engine, replicas]
                properties:
                  engine: {type: string, enum: [postgres, mysql]}
                  replicas: {type: integer, default: 1, minimum: 1, maximum: 9}
                  ratio: {type: number, default: 0.5}
                  note: {type: string, nullable: true, default: none, maxLength: 20}
                  backup:
                    type: object
                    default: {}
                    properties: {schedule: {type: string, default: weekly, pattern: "^[a-z]+$"}, keep: {type: integer, default: 7}}
                  users:
                    type: array
                    maxItems: 3
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items: {type: object, required: [name], properties: {name: {type: string}, role: {type: string, default: reader}}}
                  pools: {type: object, additionalProperties: {type: object, properties: {size: {type: integer, default: 10}}}}
                  zones: {type: array, x-kubernetes-list-type: set, items: {type: string, minLength: 1}}
