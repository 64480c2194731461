apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: retail-apps
  creationTimestamp: "2030-01-01T00:00:00Z"
  generation: 7
  resourceVersion: "4711"
  annotations:
    argocd.argoproj.io/compare-options: ServerSideDiff=true, IncludeMutationWebhook=true
    argocd.argoproj.io/deletion-approved: "2030-01-31T12:00:00Z"
    argocd.argoproj.io/client-side-apply-migration-manager: helm
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
    argocd.argoproj.io/sync-wave: "2"
  managedFields:
    - {manager: argocd-server, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:spec": {}}}
spec:
  project: retail
  destination:
    name: prod
    namespace: shop
  source:
    repoURL: https://git.example.com/retail/shop.git
    targetRevision: 1.x
    tagPrefix: shop/
    path: deploy
    directory:
      recurse: true
      include: "*.yaml"
      exclude: test/*
      jsonnet: {}
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
      allowEmpty: true
    syncOptions:
      - CreateNamespace=true
    managedNamespaceMetadata:
      labels:
        team: retail
      annotations:
        owner: Zoë
    retry:
      limit: 3
      backoff:
        duration: 10
  ignoreDifferences:
    - group: apps
      kind: Deployment
      jsonPointers:
        - /spec/replicas
  info:
    - name: owner
      value: retail
  revisionHistoryLimit: 3
status:
  sync:
    status: Synced
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: retail
  namespace: argocd
spec:
  description: The shops
  sourceNamespaces:
    - retail-*
  sourceRepos:
    - https://git.example.com/retail/*
  destinations:
    - server: https://prod.example.com
      namespace: shop
  namespaceResourceWhitelist: []
  syncWindows:
    - kind: deny
      schedule: 59 19 * * 1-5
      duration: 11h2m
      timeZone: Europe/Berlin
      applications:
        - "*"
      manualSync: true
  roles:
    - name: ci
status: {}
