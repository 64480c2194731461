apiVersion: v1
kind: Namespace
metadata:
  name: syncline-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: syncline-controller, namespace: syncline-system}
---
# The controller has no right of its own to an application's objects or to Secrets. It reads and writes them as the
# account syncline-deployer of the GitApp's namespace: see ../sample.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: syncline-controller}
rules:
- {apiGroups: [example.syncline.io], resources: [gitapps], verbs: [get, list, watch, patch]}
- {apiGroups: [example.syncline.io], resources: [gitapps/status], verbs: [update]}
- {apiGroups: [""], resources: [serviceaccounts], resourceNames: [syncline-deployer], verbs: [impersonate]}
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: syncline-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: syncline-controller}
subjects:
- {kind: ServiceAccount, name: syncline-controller, namespace: syncline-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: syncline-leader-election, namespace: syncline-system}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: syncline-leader-election, namespace: syncline-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: syncline-leader-election}
subjects:
- {kind: ServiceAccount, name: syncline-controller, namespace: syncline-system}
