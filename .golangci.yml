version: "2"

run:
  build-tags: [heavy]

linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, revive, unconvert, unparam]
  settings:
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
  exclusions:
    # Unchecked errors of Close, Flush, Remove and printing.
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [bodyclose, unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [toolgate]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
