apiVersion: example.syncline.io/v1alpha1
kind: Database
metadata: {name: orders}
spec: {version: "18", storage: 1Gi}
