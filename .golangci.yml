version: "2"
run:
  tests: true
linters:
  default: standard
  disable:
    - govet # make lint runs go vet itself
  enable:
    - bodyclose
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
