apiVersion: v1
kind: Namespace
metadata: {name: database-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: database-operator, namespace: database-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: database-operator}
rules:
# Every operator
- {apiGroups: [example.syncline.io], resources: [databases], verbs: [get, list, watch, patch, delete]}
- {apiGroups: [example.syncline.io], resources: [databases/status], verbs: [update]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
- {apiGroups: [""], resources: [pods, events], verbs: [list]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
# The kinds that the function returns
- {apiGroups: [""], resources: [secrets, services], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
# ExpandClaims
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: database-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: database-operator}
subjects:
- {kind: ServiceAccount, name: database-operator, namespace: database-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: leader-election, namespace: database-system}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: leader-election, namespace: database-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leader-election}
subjects:
- {kind: ServiceAccount, name: database-operator, namespace: database-system}
