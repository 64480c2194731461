# Apply this to a namespace of your own. A GitApp can do what the account syncline-deployer beside it may do.
apiVersion: v1
kind: ServiceAccount
metadata: {name: syncline-deployer}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: syncline-deployer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
- {kind: ServiceAccount, name: syncline-deployer}
---
apiVersion: example.syncline.io/v1alpha1
kind: GitApp
metadata: {name: shop}
spec:
  source:
    repoURL: https://git.example.com/retail/shop.git
    revision: main
    path: deploy
  prune: true
  automated: {selfHeal: true}
