apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gitapps.example.syncline.io
spec:
  group: example.syncline.io
  names: {kind: GitApp, listKind: GitAppList, plural: gitapps, singular: gitapp}
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Sync, type: string, jsonPath: .status.sync}
    - {name: Health, type: string, jsonPath: .status.health}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
    - {name: Revision, type: string, jsonPath: .status.revision, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: GitApp keeps a namespace in sync with a directory of a Git repository.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata:
            type: object
            properties:
              name: {type: string, maxLength: 180}
          spec:
            type: object
            required: [source]
            x-kubernetes-validations:
            - rule: >-
                has(self.__namespace__) ? has(oldSelf.__namespace__) && self.__namespace__ == oldSelf.__namespace__
                : !has(oldSelf.__namespace__)
              message: namespace cannot change, as the objects in the old one would be left behind
            properties:
              source:
                type: object
                required: [repoURL]
                properties:
                  repoURL: {type: string, minLength: 1, maxLength: 2048}
                  revision:
                    description: A branch, tag or commit. The default is the repository's HEAD.
                    type: string
                    maxLength: 256
                  path:
                    description: A directory with manifests, a kustomization or a chart. The default is the root.
                    type: string
                    maxLength: 1024
                  secretName:
                    description: A Secret beside the GitApp, with username and password, ssh-privatekey and known_hosts, or ca.crt.
                    type: string
                    maxLength: 253
              namespace:
                description: The destination. The default is the GitApp's own namespace.
                type: string
                maxLength: 63
                pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
              options:
                description: Sync options, such as ServerSideApply=true.
                type: array
                maxItems: 32
                items: {type: string, maxLength: 128}
              prune:
                description: Delete the objects that have left the source.
                type: boolean
              allowEmpty:
                description: Prune even if the source has no object at all.
                type: boolean
              timeoutSeconds:
                description: How long an operation may take. The default is 900.
                type: integer
                format: int32
                minimum: 1
                maximum: 604800
              automated:
                description: If present, each new revision is synced without being asked for.
                type: object
                properties:
                  selfHeal:
                    description: Also undo changes that are made in the cluster.
                    type: boolean
              deletionPolicy:
                description: What becomes of the objects when the GitApp is deleted. The default is Delete.
                type: string
                enum: [Delete, DeleteWithoutHooks, Orphan]
          status:
            type: object
            properties:
              observedGeneration: {type: integer, format: int64}
              conditions:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string}
                    status: {type: string, enum: ["True", "False", Unknown]}
                    reason: {type: string}
                    message: {type: string}
                    observedGeneration: {type: integer, format: int64}
                    lastTransitionTime: {type: string, format: date-time}
              sync: {type: string}
              health: {type: string}
              revision: {type: string}
              # These two belong to Syncline. A schema of their fields would prune those that a later release adds.
              operation:
                description: The running or latest operation.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              automation:
                description: What automated sync remembers.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              syncedRevision: {type: string}
              inputs: {type: string}
              inputsGeneration: {type: integer, format: int64}
              shard: {type: string}
              handledSync: {type: string}
              handledRefresh: {type: string}
