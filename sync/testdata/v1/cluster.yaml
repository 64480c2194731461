- apiVersion: v1
  data:
    inventory.json: '{"version":1,"app":"shop","destination":"shop","kinds":[{"kind":"ConfigMap","namespace":"other"},{"kind":"ConfigMap","namespace":"shop"},{"kind":"Namespace"},{"group":"batch","kind":"Job","namespace":"shop"}],"namespaces":["own"],"patched":[{"kind":"ConfigMap","namespace":"shop","name":"patched"}]}'
  kind: ConfigMap
  metadata:
    annotations:
      applyset.kubernetes.io/additional-namespaces: other,own
      applyset.kubernetes.io/contains-group-kinds: ConfigMap,Job.batch,Namespace
      applyset.kubernetes.io/tooling: syncline/v1
    creationTimestamp: "2026-12-25T16:23:09Z"
    labels:
      applyset.kubernetes.io/id: applyset-s2ARZtmxjbR8ptbS0J8aC1u8Pj0hUjSjT1t6_Jg1klY-v1
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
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
      manager: syncline
      operation: Update
      time: "2026-12-25T16:23:09Z"
    name: syncline-shop
    namespace: shop
    uid: 418cc8bd-8e6e-488f-9be1-a69a1646b05d
- apiVersion: v1
  kind: Namespace
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: shop:/Namespace:shop/own
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","kind":"Namespace","metadata":{"annotations":{},"name":"own"}}
    creationTimestamp: "2026-12-25T16:23:09Z"
    labels:
      applyset.kubernetes.io/part-of: applyset-s2ARZtmxjbR8ptbS0J8aC1u8Pj0hUjSjT1t6_Jg1klY-v1
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:phase: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-25T16:23:09Z"
    - apiVersion: v1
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
      manager: syncline
      operation: Update
      time: "2026-12-25T16:23:09Z"
    name: own
    uid: bc48e695-01d4-4435-ab84-9cdd5ea30078
  spec: {}
  status:
    phase: Active
- apiVersion: v1
  data:
    value: "1"
  kind: ConfigMap
  metadata:
    annotations:
      argocd.argoproj.io/tracking-id: shop:/ConfigMap:shop/client-side
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","data":{"value":"1"},"kind":"ConfigMap","metadata":{"annotations":{},"name":"client-side","namespace":"shop"}}
    creationTimestamp: "2026-12-25T16:23:09Z"
    labels:
      applyset.kubernetes.io/part-of: applyset-s2ARZtmxjbR8ptbS0J8aC1u8Pj0hUjSjT1t6_Jg1klY-v1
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
            f:argocd.argoproj.io/tracking-id: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels:
            .: {}
            f:applyset.kubernetes.io/part-of: {}
      manager: syncline
      operation: Update
      time: "2026-12-25T16:23:09Z"
    name: client-side
    namespace: shop
    uid: 09e7fceb-8ce4-4e24-b3af-cd4f469ca4a7
- apiVersion: v1
  data:
    value: "1"
  kind: ConfigMap
  metadata:
    annotations:
      argocd.argoproj.io/sync-options: ServerSideApply=true
      argocd.argoproj.io/tracking-id: shop:/ConfigMap:other/server-side
      syncline.io/applied: 1.3.VJGUZxwxZII6/erVpcrffBfvsH2Hahq0s118SPK0
    creationTimestamp: "2026-12-25T16:23:09Z"
    labels:
      applyset.kubernetes.io/part-of: applyset-s2ARZtmxjbR8ptbS0J8aC1u8Pj0hUjSjT1t6_Jg1klY-v1
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:value: {}
        f:metadata:
          f:annotations:
            f:argocd.argoproj.io/sync-options: {}
            f:argocd.argoproj.io/tracking-id: {}
            f:syncline.io/applied: {}
          f:labels:
            f:applyset.kubernetes.io/part-of: {}
      manager: syncline
      operation: Apply
      time: "2026-12-25T16:23:09Z"
    name: server-side
    namespace: other
    uid: e0414bc9-344b-4dfc-b30b-86abd169aae1
- apiVersion: v1
  data:
    ours: "1"
    value: theirs
  kind: ConfigMap
  metadata:
    annotations:
      argocd.argoproj.io/sync-options: ServerSideApply=true,Validate=false
      syncline.io/applied-47a2dd7f11: 1.3.ZII6s2lhpcrfrvoSsH2HH92Ls1182saIyP+3a3yg
    creationTimestamp: "2026-12-25T16:23:09Z"
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:ours: {}
        f:metadata:
          f:annotations:
            f:argocd.argoproj.io/sync-options: {}
            f:syncline.io/applied-47a2dd7f11: {}
      manager: syncline/shop/s2ARZtmxjbR8
      operation: Apply
      time: "2026-12-25T16:23:09Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:value: {}
      manager: someone-else
      operation: Update
      time: "2026-12-25T16:23:09Z"
    name: patched
    namespace: shop
    uid: 22dcedd7-3020-47e7-84e8-83dd740b3b6b
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      argocd.argoproj.io/hook: Sync
      argocd.argoproj.io/sync-wave: "1"
      argocd.argoproj.io/tracking-id: shop:batch/Job:shop/migrate-sync-7dbcbecefa
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"batch/v1","kind":"Job","metadata":{"annotations":{"argocd.argoproj.io/hook":"Sync","argocd.argoproj.io/sync-wave":"1"},"finalizers":["argocd.argoproj.io/hook-finalizer"],"generateName":"migrate-","name":"migrate-sync-7dbcbecefa","namespace":"shop"},"spec":{"template":{"spec":{"containers":[{"image":"migrate","name":"job"}],"restartPolicy":"Never"}}}}
      syncline.io/operation: ayfyqle5ldcn/Sync
    creationTimestamp: "2026-12-25T16:23:09Z"
    finalizers:
    - argocd.argoproj.io/hook-finalizer
    generateName: migrate-
    generation: 1
    labels:
      applyset.kubernetes.io/part-of: applyset-s2ARZtmxjbR8ptbS0J8aC1u8Pj0hUjSjT1t6_Jg1klY-v1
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
      time: "2026-12-25T16:23:09Z"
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
          f:generateName: {}
          f:labels:
            .: {}
            f:applyset.kubernetes.io/part-of: {}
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
      time: "2026-12-25T16:23:09Z"
    name: migrate-sync-7dbcbecefa
    namespace: shop
    uid: ef8b68d7-5114-4ef4-9180-6ff29895199a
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
    active: 1
    startTime: "2026-12-25T16:23:09Z"
