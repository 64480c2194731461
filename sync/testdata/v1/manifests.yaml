apiVersion: v1
kind: ConfigMap
metadata: {name: client-side}
data: {value: "1"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: server-side
  namespace: other
  annotations: {argocd.argoproj.io/sync-options: ServerSideApply=true}
data: {value: "1"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: patched
  annotations: {argocd.argoproj.io/sync-options: "ServerSideApply=true,Validate=false"}
data: {ours: "1"}
---
apiVersion: v1
kind: Namespace
metadata: {name: own}
---
apiVersion: batch/v1
kind: Job
metadata:
  generateName: migrate-
  annotations: {argocd.argoproj.io/hook: Sync, argocd.argoproj.io/sync-wave: "1"}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: migrate}]}}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: last
  annotations: {argocd.argoproj.io/sync-wave: "2"}
