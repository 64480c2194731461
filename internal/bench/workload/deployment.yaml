apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  labels:
    app: checkout
    app.kubernetes.io/component: backend
    app.kubernetes.io/part-of: shop
  annotations:
    example.com/team: payments
spec:
  replicas: 3
  revisionHistoryLimit: 5
  selector:
    matchLabels:
      app: checkout
  template:
    metadata:
      labels:
        app: checkout
        app.kubernetes.io/component: backend
      annotations:
        prometheus.io/port: "9090"
        prometheus.io/scrape: "true"
    spec:
      serviceAccountName: checkout
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
      containers:
        - name: checkout
          image: example.com/shop/checkout:1.4.2
          args: [serve, --config=/etc/checkout/config.yaml]
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          env:
            - {name: LOG_LEVEL, value: info}
            - {name: CART_URL, value: "http://cart:8080"}
            - {name: CURRENCY, value: EUR}
            - {name: DATABASE_HOST, value: postgres}
            - name: DATABASE_PASSWORD
              valueFrom:
                secretKeyRef: {name: checkout, key: password}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 512Mi}
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /live, port: http}
            initialDelaySeconds: 15
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/checkout, readOnly: true}
            - {name: tmp, mountPath: /tmp}
        - name: proxy
          image: example.com/proxy:2.1.0
          ports:
            - {name: https, containerPort: 8443}
          resources:
            requests: {cpu: 50m, memory: 32Mi}
      volumes:
        - name: config
          configMap: {name: checkout}
        - name: tmp
          emptyDir: {}
