apiVersion: apps/v1
kind: Deployment
metadata: {name: syncline-controller, namespace: syncline-system}
spec:
  replicas: 2 # one leads, one stands by
  selector:
    matchLabels: {app.kubernetes.io/name: syncline-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: syncline-controller}
    spec:
      serviceAccountName: syncline-controller
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: controller
        image: syncline-controller:dev
        args: [--metrics-address=:8080, --probe-address=:8081]
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: probes, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
        resources:
          requests: {cpu: 100m, memory: 256Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - name: tmp
        emptyDir: {sizeLimit: 2Gi}
