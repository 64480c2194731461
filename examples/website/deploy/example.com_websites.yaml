---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: websites.example.com
spec:
  group: example.com
  names:
    kind: Website
    listKind: WebsiteList
    plural: websites
    singular: website
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Website serves one page.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what the user asks for.
            properties:
              html:
                type: string
            required:
            - html
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status can have fields of your own too.
            properties:
              automation:
                description: Automation is what automated sync remembers.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              conditions:
                description: Conditions are Ready, Reconciling, Stalled, OperationSucceeded
                  and Contested.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deleteHooks:
                description: DeleteHooks is set if the operator's function has returned
                  hooks for the deletion, which then needs that function.
                type: boolean
              handledRefresh:
                description: HandledRefresh is the latest value of the refresh annotation
                  that has been acted on.
                type: string
              handledSync:
                description: HandledSync is the latest value of the sync annotation
                  that has been acted on.
                type: string
              health:
                description: Health is the worst among the objects at the latest comparison.
                type: string
              inputs:
                description: Inputs identifies what the objects are made from.
                type: string
              inputsGeneration:
                description: InputsGeneration grows when Inputs changes.
                format: int64
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that the status
                  is about.
                format: int64
                type: integer
              operation:
                description: Operation is the running or latest operation. It has
                  no schema, which would prune the fields of a later release.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              orphaning:
                description: Orphaning is set once the resource has been deleted with
                  the propagation policy Orphan.
                type: boolean
              revision:
                description: Revision is that of the latest comparison, if the source
                  has revisions.
                type: string
              sync:
                description: Sync says whether the objects matched their manifests
                  at the latest comparison.
                type: string
              syncedRevision:
                description: SyncedRevision is that of the latest sync that succeeded.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
