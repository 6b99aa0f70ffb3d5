version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - gochecknoinits
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
