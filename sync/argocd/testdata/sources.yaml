- repoURL: https://charts.example.com
  chart: shop
  targetRevision: 1.2.*
  name: the shop
  helm:
    valueFiles: [prod.yaml, $values/shop/*.yaml]
    ignoreMissingValueFiles: true
    values: |
      a: 1
    valuesObject: {b: {c: [1, null]}, d: null}
    parameters: [{name: e, value: "1", forceString: true}]
    fileParameters: [{name: f, path: f.txt}]
    releaseName: web
    namespace: store
    kubeVersion: 1.31.0
    apiVersions: [example.com/v1]
    skipCrds: true
    skipTests: true
    skipSchemaValidation: true
    passCredentials: true
    version: v3
- repoURL: https://git.example.com/values
  ref: values
- repoURL: https://git.example.com/shop
  path: overlay
  kustomize:
    namePrefix: a-
    nameSuffix: -z
    namespace: store
    images: ["web=mirror/web:2"]
    replicas: [{name: web, count: 0}, {name: db, count: "2"}]
    patches:
      - path: patch.yaml
      - patch: "[]"
        target: {group: apps, version: v1, kind: Deployment, namespace: a, name: b, labelSelector: c=d, annotationSelector: e=f}
        options: {allowNameChange: true, allowKindChange: true}
    components: [../extra]
    ignoreMissingComponents: true
    commonLabels: {a: b}
    forceCommonLabels: true
    labelWithoutSelector: true
    labelIncludeTemplates: true
    commonAnnotations: {c: d}
    forceCommonAnnotations: true
    commonAnnotationsEnvsubst: true
    version: v5
    kubeVersion: 1.31.0
    apiVersions: [example.com/v1]
- repoURL: https://git.example.com/shop
  path: cue
  plugin:
    name: cue
    env: [{name: A, value: b}]
    parameters: [{name: c, string: ""}, {name: d, array: [e]}, {name: f, map: {g: h}}]
- repoURL: https://git.example.com/shop
  path: plain
  targetRevision: 1.x
  tagPrefix: shop/
  directory: {recurse: true, include: "*.yaml", exclude: test/*, disableExtensionFilter: true, jsonnet: {libs: [vendor]}}
