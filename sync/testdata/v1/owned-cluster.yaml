- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2030-03-04T12:00:00Z"
    name: orders
    namespace: shop
    uid: 267ebf54-188a-49fb-a822-dce625c96e68
- apiVersion: v1
  data:
    value: "1"
  kind: ConfigMap
  metadata:
    annotations:
      argocd.argoproj.io/sync-options: PruneLast=true
      argocd.argoproj.io/tracking-id: ServiceAccount/shop:/ConfigMap:shop/old
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","data":{"value":"1"},"kind":"ConfigMap","metadata":{"annotations":{"argocd.argoproj.io/sync-options":"PruneLast=true"},"name":"old","namespace":"shop","ownerReferences":[{"apiVersion":"v1","controller":true,"kind":"ServiceAccount","name":"orders","uid":"267ebf54-188a-49fb-a822-dce625c96e68"}]}}
    creationTimestamp: "2030-03-04T12:00:00Z"
    labels:
      applyset.kubernetes.io/part-of: applyset-wybYUg9ha8LCu4sfUmXzCH75ZL1XPtDvomTjfmndQV4-v1
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:value: {}
        f:metadata:
          f:annotations:
            .: {}
            f:argocd.argoproj.io/sync-options: {}
            f:argocd.argoproj.io/tracking-id: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels:
            .: {}
            f:applyset.kubernetes.io/part-of: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"267ebf54-188a-49fb-a822-dce625c96e68"}: {}
      manager: syncline
      operation: Update
      time: "2030-03-04T12:00:00Z"
    name: old
    namespace: shop
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ServiceAccount
      name: orders
      uid: 267ebf54-188a-49fb-a822-dce625c96e68
    uid: 6305d427-8663-41b9-8868-9c3df6014fa0
- apiVersion: v1
  data:
    url: postgres://shop:an-example@database
  kind: ConfigMap
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ServiceAccount/shop:/ConfigMap:shop/settings
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","data":{"url":"postgres://shop:an-example@database"},"kind":"ConfigMap","metadata":{"annotations":{"syncline.io/sensitive-fields":"/data/url"},"name":"settings","namespace":"shop","ownerReferences":[{"apiVersion":"v1","controller":true,"kind":"ServiceAccount","name":"orders","uid":"267ebf54-188a-49fb-a822-dce625c96e68"}]}}
      syncline.io/sensitive-fields: /data/url
    creationTimestamp: "2030-03-04T12:00:00Z"
    labels:
      applyset.kubernetes.io/part-of: applyset-wybYUg9ha8LCu4sfUmXzCH75ZL1XPtDvomTjfmndQV4-v1
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:url: {}
        f:metadata:
          f:annotations:
            .: {}
            f:argocd.argoproj.io/tracking-id: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
            f:syncline.io/sensitive-fields: {}
          f:labels:
            .: {}
            f:applyset.kubernetes.io/part-of: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"267ebf54-188a-49fb-a822-dce625c96e68"}: {}
      manager: syncline
      operation: Update
      time: "2030-03-04T12:00:00Z"
    name: settings
    namespace: shop
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ServiceAccount
      name: orders
      uid: 267ebf54-188a-49fb-a822-dce625c96e68
    uid: c6ca938d-125c-4696-8cc8-02e2bad6e015
- apiVersion: v1
  binaryData:
    claim.json: eyJzZXF1ZW5jZSI6Niwib3BlcmF0aW9uIjoieXM1b2pobjVwa2ZhIiwicmFuayI6eyJhZnRlciI6NCwic3RhcnRlZEF0IjoiMjAzMC0wMy0wNFQxMjowMDowMC4wMDAwMDBaIiwic2VyaWFsIjo0fSwiaG9sZGVyIjoiY2ktNy80bnFzM3ciLCJhY3Rpdml0eSI6IlBhdXNlZCIsInNpbmNlIjoiMjAzMC0wMy0wNFQxMjowMDowMC4wMDAwMDBaIiwicmVuZXdlZEF0IjoiMjAzMC0wMy0wNFQxMjowMDowMC4wMDAwMDBaIiwiaW5jb21wbGV0ZSI6dHJ1ZX0=
    outcomes.json: eyJob29rcyI6eyJQcmVTeW5jIGJhdGNoL0pvYiBzaG9wL21pZ3JhdGUiOnsiZGlnZXN0IjoiZDFhZGYwMjllZThiMmViZjY3NWIzNThhNjg3M2M1ZjMiLCJuYW1lIjoibWlncmF0ZSJ9fSwiam9icyI6eyJzaG9wL3NlZWQiOnsiZGlnZXN0IjoiYTg0MGM2NzdlOGI2ODI0ZTEzOWUwMzU5ZjJhMzdiZjUiLCJ1aWQiOiI4MTVlNzZiNi1jNWQ0LTRlM2UtODEzMi05NzQwNWRmYTc0NDEiLCJvcGVyYXRpb24iOiJoc29pa2d6NmNmZTUiLCJ1bmZpbmlzaGVkQXQiOiIyMDMwLTAzLTA0VDEyOjAwOjAwLjAwMDAwMFoiLCJlbmQiOiJDb21wbGV0ZWQifX19
  data:
    inventory.json: '{"version":1,"app":"ServiceAccount/shop","destination":"shop","kinds":[{"kind":"ConfigMap","namespace":"shop"},{"kind":"Secret","namespace":"shop"},{"group":"apps","kind":"Deployment","namespace":"shop"},{"group":"batch","kind":"Job","namespace":"shop"}]}'
  kind: ConfigMap
  metadata:
    annotations:
      applyset.kubernetes.io/additional-namespaces: ""
      applyset.kubernetes.io/contains-group-kinds: ConfigMap,Deployment.apps,Job.batch,Secret
      applyset.kubernetes.io/tooling: syncline/v1
    creationTimestamp: "2030-03-04T12:00:00Z"
    labels:
      applyset.kubernetes.io/id: applyset-wybYUg9ha8LCu4sfUmXzCH75ZL1XPtDvomTjfmndQV4-v1
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:binaryData:
          .: {}
          f:claim.json: {}
          f:outcomes.json: {}
        f:data:
          .: {}
          f:inventory.json: {}
        f:metadata:
          f:annotations:
            .: {}
            f:applyset.kubernetes.io/additional-namespaces: {}
            f:applyset.kubernetes.io/contains-group-kinds: {}
            f:applyset.kubernetes.io/tooling: {}
          f:labels:
            .: {}
            f:applyset.kubernetes.io/id: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"267ebf54-188a-49fb-a822-dce625c96e68"}: {}
      manager: syncline
      operation: Update
      time: "2030-03-04T12:00:00Z"
    name: syncline-shop.serviceaccount-fb814b7cb9
    namespace: shop
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ServiceAccount
      name: orders
      uid: 267ebf54-188a-49fb-a822-dce625c96e68
    uid: 3b6b89d5-3543-42a5-b6ea-d1db621a5fdd
- apiVersion: v1
  data:
    password: YW4tZXhhbXBsZQ==
  kind: Secret
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ServiceAccount/shop:/Secret:shop/password
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","kind":"Secret","metadata":{"annotations":{},"name":"password","namespace":"shop","ownerReferences":[{"apiVersion":"v1","controller":true,"kind":"ServiceAccount","name":"orders","uid":"267ebf54-188a-49fb-a822-dce625c96e68"}]},"stringData":{"password":"an-example"}}
    creationTimestamp: "2030-03-04T12:00:00Z"
    labels:
      applyset.kubernetes.io/part-of: applyset-wybYUg9ha8LCu4sfUmXzCH75ZL1XPtDvomTjfmndQV4-v1
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:password: {}
        f:metadata:
          f:annotations:
            .: {}
            f:argocd.argoproj.io/tracking-id: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels:
            .: {}
            f:applyset.kubernetes.io/part-of: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"267ebf54-188a-49fb-a822-dce625c96e68"}: {}
      manager: syncline
      operation: Update
      time: "2030-03-04T12:00:00Z"
    name: password
    namespace: shop
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ServiceAccount
      name: orders
      uid: 267ebf54-188a-49fb-a822-dce625c96e68
    uid: e3e9679b-abac-4a45-8aec-fb3b0e27b427
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      argocd.argoproj.io/sync-options: RestartOnChange=true
      argocd.argoproj.io/tracking-id: ServiceAccount/shop:apps/Deployment:shop/web
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"apps/v1","kind":"Deployment","metadata":{"annotations":{"argocd.argoproj.io/sync-options":"RestartOnChange=true"},"name":"web","namespace":"shop","ownerReferences":[{"apiVersion":"v1","controller":true,"kind":"ServiceAccount","name":"orders","uid":"267ebf54-188a-49fb-a822-dce625c96e68"}]},"spec":{"selector":{"matchLabels":{"app":"web"}},"template":{"metadata":{"annotations":{"syncline.io/config-digest":"8c7c3906adeb29c9536c2c36036f8c89"},"labels":{"app":"web"}},"spec":{"containers":[{"envFrom":[{"configMapRef":{"name":"settings"}},{"secretRef":{"name":"password"}}],"image":"web","name":"web"}]}}}}
    creationTimestamp: "2030-03-04T12:00:00Z"
    generation: 1
    labels:
      applyset.kubernetes.io/part-of: applyset-wybYUg9ha8LCu4sfUmXzCH75ZL1XPtDvomTjfmndQV4-v1
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2030-03-04T12:00:00Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:argocd.argoproj.io/sync-options: {}
            f:argocd.argoproj.io/tracking-id: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels:
            .: {}
            f:applyset.kubernetes.io/part-of: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"267ebf54-188a-49fb-a822-dce625c96e68"}: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:annotations:
                .: {}
                f:syncline.io/config-digest: {}
              f:labels:
                .: {}
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"web"}:
                  .: {}
                  f:envFrom: {}
                  f:image: {}
                  f:name: {}
                  f:resources: {}
      manager: syncline
      operation: Update
      time: "2030-03-04T12:00:00Z"
    name: web
    namespace: shop
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ServiceAccount
      name: orders
      uid: 267ebf54-188a-49fb-a822-dce625c96e68
    uid: d11c5585-b747-45ed-8ffb-5ac7ee1b47ec
  spec:
    selector:
      matchLabels:
        app: web
    strategy: {}
    template:
      metadata:
        annotations:
          syncline.io/config-digest: 8c7c3906adeb29c9536c2c36036f8c89
        labels:
          app: web
      spec:
        containers:
        - envFrom:
          - configMapRef:
              name: settings
          - secretRef:
              name: password
          image: web
          name: web
          resources: {}
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2030-03-04T12:00:00Z"
      lastUpdateTime: null
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2030-03-04T12:00:00Z"
      lastUpdateTime: null
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      argocd.argoproj.io/hook: Sync
      argocd.argoproj.io/sync-wave: "1"
      argocd.argoproj.io/tracking-id: ServiceAccount/shop:batch/Job:shop/check
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"batch/v1","kind":"Job","metadata":{"annotations":{"argocd.argoproj.io/hook":"Sync","argocd.argoproj.io/sync-wave":"1"},"finalizers":["argocd.argoproj.io/hook-finalizer"],"name":"check","namespace":"shop","ownerReferences":[{"apiVersion":"v1","controller":true,"kind":"ServiceAccount","name":"orders","uid":"267ebf54-188a-49fb-a822-dce625c96e68"}]},"spec":{"template":{"spec":{"containers":[{"image":"check","name":"job"}],"restartPolicy":"Never"}}}}
      syncline.io/operation: ys5ojhn5pkfa/Sync
    creationTimestamp: "2030-03-04T12:00:00Z"
    finalizers:
    - argocd.argoproj.io/hook-finalizer
    generation: 1
    labels:
      applyset.kubernetes.io/part-of: applyset-wybYUg9ha8LCu4sfUmXzCH75ZL1XPtDvomTjfmndQV4-v1
    managedFields:
    - apiVersion: batch/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:active: {}
          f:startTime: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2030-03-04T12:00:00Z"
    - apiVersion: batch/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:argocd.argoproj.io/hook: {}
            f:argocd.argoproj.io/sync-wave: {}
            f:argocd.argoproj.io/tracking-id: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
            f:syncline.io/operation: {}
          f:finalizers:
            .: {}
            v:"argocd.argoproj.io/hook-finalizer": {}
          f:labels:
            .: {}
            f:applyset.kubernetes.io/part-of: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"267ebf54-188a-49fb-a822-dce625c96e68"}: {}
        f:spec:
          f:template:
            f:spec:
              f:containers:
                k:{"name":"job"}:
                  .: {}
                  f:image: {}
                  f:name: {}
                  f:resources: {}
              f:restartPolicy: {}
      manager: syncline
      operation: Update
      time: "2030-03-04T12:00:00Z"
    name: check
    namespace: shop
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ServiceAccount
      name: orders
      uid: 267ebf54-188a-49fb-a822-dce625c96e68
    uid: 827a7c05-775b-4ec7-91f0-2667827893ec
  spec:
    template:
      metadata: {}
      spec:
        containers:
        - image: check
          name: job
          resources: {}
        restartPolicy: Never
  status:
    active: 1
    startTime: "2030-03-04T12:00:00Z"
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      argocd.argoproj.io/hook: PreSync
      argocd.argoproj.io/tracking-id: ServiceAccount/shop:batch/Job:shop/migrate
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"batch/v1","kind":"Job","metadata":{"annotations":{"argocd.argoproj.io/hook":"PreSync","syncline.io/hook-digest":"d1adf029ee8b2ebf675b358a6873c5f3","syncline.io/hook-when":"changed"},"finalizers":["argocd.argoproj.io/hook-finalizer"],"name":"migrate","namespace":"shop","ownerReferences":[{"apiVersion":"v1","controller":true,"kind":"ServiceAccount","name":"orders","uid":"267ebf54-188a-49fb-a822-dce625c96e68"}]},"spec":{"template":{"spec":{"containers":[{"image":"migrate","name":"job"}],"restartPolicy":"Never"}}}}
      syncline.io/hook-digest: d1adf029ee8b2ebf675b358a6873c5f3
      syncline.io/hook-when: changed
      syncline.io/operation: hsoikgz6cfe5/PreSync
    creationTimestamp: "2030-03-04T12:00:00Z"
    generation: 1
    labels:
      applyset.kubernetes.io/part-of: applyset-wybYUg9ha8LCu4sfUmXzCH75ZL1XPtDvomTjfmndQV4-v1
    managedFields:
    - apiVersion: batch/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:completionTime: {}
          f:conditions: {}
          f:startTime: {}
          f:succeeded: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2030-03-04T12:00:00Z"
    - apiVersion: batch/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:argocd.argoproj.io/hook: {}
            f:argocd.argoproj.io/tracking-id: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
            f:syncline.io/hook-digest: {}
            f:syncline.io/hook-when: {}
            f:syncline.io/operation: {}
          f:labels:
            .: {}
            f:applyset.kubernetes.io/part-of: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"267ebf54-188a-49fb-a822-dce625c96e68"}: {}
        f:spec:
          f:template:
            f:spec:
              f:containers:
                k:{"name":"job"}:
                  .: {}
                  f:image: {}
                  f:name: {}
                  f:resources: {}
              f:restartPolicy: {}
      manager: syncline
      operation: Update
      time: "2030-03-04T12:00:00Z"
    name: migrate
    namespace: shop
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ServiceAccount
      name: orders
      uid: 267ebf54-188a-49fb-a822-dce625c96e68
    uid: 35c011df-9a17-42cd-8d00-798a005f4674
  spec:
    template:
      metadata: {}
      spec:
        containers:
        - image: migrate
          name: job
          resources: {}
        restartPolicy: Never
  status:
    completionTime: "2030-03-04T12:00:00Z"
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2030-03-04T12:00:00Z"
      reason: CompletionsReached
      status: "True"
      type: Complete
    startTime: "2030-03-04T12:00:00Z"
    succeeded: 1
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: ServiceAccount/shop:batch/Job:shop/seed
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"batch/v1","kind":"Job","metadata":{"annotations":{},"name":"seed","namespace":"shop","ownerReferences":[{"apiVersion":"v1","controller":true,"kind":"ServiceAccount","name":"orders","uid":"267ebf54-188a-49fb-a822-dce625c96e68"}]},"spec":{"template":{"spec":{"containers":[{"image":"seed","name":"job"}],"restartPolicy":"Never"}},"ttlSecondsAfterFinished":60}}
    creationTimestamp: "2030-03-04T12:00:00Z"
    generation: 1
    labels:
      applyset.kubernetes.io/part-of: applyset-wybYUg9ha8LCu4sfUmXzCH75ZL1XPtDvomTjfmndQV4-v1
    managedFields:
    - apiVersion: batch/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:completionTime: {}
          f:conditions: {}
          f:startTime: {}
          f:succeeded: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2030-03-04T12:00:00Z"
    - apiVersion: batch/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:argocd.argoproj.io/tracking-id: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels:
            .: {}
            f:applyset.kubernetes.io/part-of: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"267ebf54-188a-49fb-a822-dce625c96e68"}: {}
        f:spec:
          f:template:
            f:spec:
              f:containers:
                k:{"name":"job"}:
                  .: {}
                  f:image: {}
                  f:name: {}
                  f:resources: {}
              f:restartPolicy: {}
          f:ttlSecondsAfterFinished: {}
      manager: syncline
      operation: Update
      time: "2030-03-04T12:00:00Z"
    name: seed
    namespace: shop
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ServiceAccount
      name: orders
      uid: 267ebf54-188a-49fb-a822-dce625c96e68
    uid: 815e76b6-c5d4-4e3e-8132-97405dfa7441
  spec:
    template:
      metadata: {}
      spec:
        containers:
        - image: seed
          name: job
          resources: {}
        restartPolicy: Never
    ttlSecondsAfterFinished: 60
  status:
    completionTime: "2030-03-04T12:00:00Z"
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2030-03-04T12:00:00Z"
      reason: CompletionsReached
      status: "True"
      type: Complete
    startTime: "2030-03-04T12:00:00Z"
    succeeded: 1
