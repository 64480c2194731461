version: "2"
run:
  tests: true
  timeout: 20m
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
