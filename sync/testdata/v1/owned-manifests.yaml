apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {argocd.argoproj.io/hook: PreSync, syncline.io/hook-when: changed}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: migrate}]}}}
---
apiVersion: v1
kind: Secret
metadata: {name: password}
stringData: {password: an-example}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {syncline.io/sensitive-fields: /data/url}
data: {url: "postgres://shop:an-example@database"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {argocd.argoproj.io/sync-options: RestartOnChange=true}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: web
        envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: password}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: seed}
spec:
  ttlSecondsAfterFinished: 60
  template: {spec: {restartPolicy: Never, containers: [{name: job, image: seed}]}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: check
  annotations: {argocd.argoproj.io/hook: Sync, argocd.argoproj.io/sync-wave: "1"}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: check}]}}}
