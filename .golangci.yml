version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
  settings:
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: error-return
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming
    # The layers of ARCHITECTURE.md: a package imports only from its own layer and those below.
    depguard:
      rules:
        foundation:
          list-mode: lax
          files: ["**/sql/**/*.go", "**/planner/plan/*.go"]
          allow:
            - github.com/headwater-sql/headwater/sql
            - github.com/headwater-sql/headwater/planner/plan
            - github.com/headwater-sql/headwater/tests/pgtest
          deny: &others
            - pkg: github.com/headwater-sql/headwater
              desc: a package imports only from its own layer and those below
        functions:
          list-mode: lax
          files: ["**/udf/**/*.go", "**/udf/*.go", "**/ml/**/*.go", "**/ml/*.go"]
          allow:
            - github.com/headwater-sql/headwater/sql
            - github.com/headwater-sql/headwater/udf
            - github.com/headwater-sql/headwater/ml
            - github.com/headwater-sql/headwater/tests/pgtest
          deny: *others

formatters:
  enable:
    - gofmt
