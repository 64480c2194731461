version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - funlen
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    funlen:
      lines: 60
      statements: 40
    gocognit:
      min-complexity: 20
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A table of cases is long without being complex.
      - path: _test\.go
        linters: [funlen, gocognit, unparam]
      # The exceptions stand here, and their reasons beside the code. A nolint comment would not do: the linter's cache is shared
      # by all checkouts, and looks for such a comment in the one that filled it, which may be gone.
      - path: sync/render/kustomize/
        text: SA1019 # kustomizations still use the deprecated fields
      - path: (sync/context|operator/database/types)\.go
        text: stutters
      - path: (syncline/report|render/join|sync/errors|fault/fault|desired/source)\.go
        text: type (assertion|switch) on error
      - path: (kustomize/remote|e2e/autosync_loop_test)\.go
        text: non-wrapping format verb
      - path: (syncline/builds|operator/pass|git/revision|decide/compare)\.go
        linters: [nilerr]
      - path: autosync/ledger\.go
        text: appendAssign
      - path: child/child_test\.go
        text: SA(4010|4017|5007)
      - path: tree/tree_test\.go
        text: os.MkdirTemp
      - path: worker/worker_test\.go
        linters: [bodyclose]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/syncline-io/syncline
