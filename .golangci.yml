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
    errcheck:
      exclude-functions:
        - (*github.com/coder/websocket.Conn).CloseNow
    misspell:
      ignore-rules: [mosquitto]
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
          files: ["${config-path}/sql/*.go", "${config-path}/sql/**/*.go", "${config-path}/planner/plan/*.go", "!$test"]
          allow:
            - github.com/headwater-sql/headwater/sql
            - github.com/headwater-sql/headwater/internal/scratch
            - github.com/headwater-sql/headwater/internal/simd
            - github.com/headwater-sql/headwater/planner/plan
          deny: &above
            - pkg: github.com/headwater-sql/headwater
              desc: a package imports only from its own layer and those below
        functions:
          list-mode: lax
          files: ["${config-path}/udf/*.go", "${config-path}/udf/**/*.go", "${config-path}/ml/*.go", "${config-path}/ml/**/*.go", "!$test"]
          allow:
            - github.com/headwater-sql/headwater/sql
            - github.com/headwater-sql/headwater/internal/scratch
            - github.com/headwater-sql/headwater/internal/simd
            - github.com/headwater-sql/headwater/planner/plan
            - github.com/headwater-sql/headwater/udf
            - github.com/headwater-sql/headwater/ml
          deny: *above
        execution:
          list-mode: lax
          files: ["${config-path}/exec/*.go", "${config-path}/exec/**/*.go", "!$test"]
          allow:
            - github.com/headwater-sql/headwater/sql
            - github.com/headwater-sql/headwater/internal/scratch
            - github.com/headwater-sql/headwater/internal/simd
            - github.com/headwater-sql/headwater/internal/fsync
            - github.com/headwater-sql/headwater/planner/plan
            - github.com/headwater-sql/headwater/udf
            - github.com/headwater-sql/headwater/ml
            - github.com/headwater-sql/headwater/exec
          deny: *above
        objects:
          list-mode: lax
          files: ["${config-path}/catalog/*.go", "${config-path}/catalog/**/*.go", "${config-path}/connectors/*.go", "${config-path}/connectors/**/*.go", "${config-path}/engines/*.go", "${config-path}/engines/**/*.go", "!$test"]
          allow:
            - github.com/headwater-sql/headwater/sql
            - github.com/headwater-sql/headwater/internal/scratch
            - github.com/headwater-sql/headwater/internal/simd
            - github.com/headwater-sql/headwater/internal/fsync
            - github.com/headwater-sql/headwater/planner/plan
            - github.com/headwater-sql/headwater/udf
            - github.com/headwater-sql/headwater/ml
            - github.com/headwater-sql/headwater/exec
            - github.com/headwater-sql/headwater/catalog
            - github.com/headwater-sql/headwater/connectors
            - github.com/headwater-sql/headwater/engines
          deny: *above
        runtime:
          list-mode: lax
          files: ["${config-path}/internal/flow/*.go", "${config-path}/internal/flow/**/*.go", "!$test"]
          allow:
            - github.com/headwater-sql/headwater/sql
            - github.com/headwater-sql/headwater/internal/scratch
            - github.com/headwater-sql/headwater/internal/simd
            - github.com/headwater-sql/headwater/planner/plan
            - github.com/headwater-sql/headwater/udf
            - github.com/headwater-sql/headwater/ml
            - github.com/headwater-sql/headwater/exec
            - github.com/headwater-sql/headwater/catalog
            - github.com/headwater-sql/headwater/connectors
            - github.com/headwater-sql/headwater/engines
            - github.com/headwater-sql/headwater/internal/backoff
            - github.com/headwater-sql/headwater/internal/flow
          deny: *above
        nodes:
          list-mode: lax
          files: ["${config-path}/edge/*.go", "${config-path}/edge/**/*.go", "!$test"]
          allow:
            - github.com/headwater-sql/headwater/sql
            - github.com/headwater-sql/headwater/internal/scratch
            - github.com/headwater-sql/headwater/internal/simd
            - github.com/headwater-sql/headwater/planner/plan
            - github.com/headwater-sql/headwater/udf
            - github.com/headwater-sql/headwater/ml
            - github.com/headwater-sql/headwater/exec
            - github.com/headwater-sql/headwater/catalog
            - github.com/headwater-sql/headwater/connectors
            - github.com/headwater-sql/headwater/engines
            - github.com/headwater-sql/headwater/internal/backoff
            - github.com/headwater-sql/headwater/internal/flow
            - github.com/headwater-sql/headwater/edge
          deny: *above
        planning:
          list-mode: lax
          files: ["${config-path}/planner/*.go", "${config-path}/internal/steer/*.go", "${config-path}/internal/tune/*.go", "${config-path}/internal/offload/*.go", "!$test"]
          allow:
            - github.com/headwater-sql/headwater/sql
            - github.com/headwater-sql/headwater/internal/scratch
            - github.com/headwater-sql/headwater/internal/simd
            - github.com/headwater-sql/headwater/udf
            - github.com/headwater-sql/headwater/ml
            - github.com/headwater-sql/headwater/exec
            - github.com/headwater-sql/headwater/catalog
            - github.com/headwater-sql/headwater/connectors
            - github.com/headwater-sql/headwater/engines
            - github.com/headwater-sql/headwater/internal/backoff
            - github.com/headwater-sql/headwater/internal/flow
            - github.com/headwater-sql/headwater/edge
            - github.com/headwater-sql/headwater/planner
            - github.com/headwater-sql/headwater/internal/tune
          deny: *above
        sessions:
          list-mode: lax
          files: ["${config-path}/internal/engine/*.go", "${config-path}/internal/engine/**/*.go", "!$test"]
          allow:
            - github.com/headwater-sql/headwater/sql
            - github.com/headwater-sql/headwater/internal/scratch
            - github.com/headwater-sql/headwater/internal/simd
            - github.com/headwater-sql/headwater/udf
            - github.com/headwater-sql/headwater/ml
            - github.com/headwater-sql/headwater/exec
            - github.com/headwater-sql/headwater/catalog
            - github.com/headwater-sql/headwater/connectors
            - github.com/headwater-sql/headwater/engines
            - github.com/headwater-sql/headwater/internal/backoff
            - github.com/headwater-sql/headwater/internal/flow
            - github.com/headwater-sql/headwater/edge
            - github.com/headwater-sql/headwater/planner
            - github.com/headwater-sql/headwater/internal/steer
            - github.com/headwater-sql/headwater/internal/tune
            - github.com/headwater-sql/headwater/internal/offload
            - github.com/headwater-sql/headwater/internal/engine
          deny: *above
        front-doors:
          list-mode: lax
          files: ["${config-path}/pgwire/*.go", "${config-path}/pgwire/**/*.go", "${config-path}/internal/console/*.go", "${config-path}/internal/console/**/*.go", "!$test"]
          allow:
            - github.com/headwater-sql/headwater/sql
            - github.com/headwater-sql/headwater/internal/scratch
            - github.com/headwater-sql/headwater/internal/simd
            - github.com/headwater-sql/headwater/udf
            - github.com/headwater-sql/headwater/ml
            - github.com/headwater-sql/headwater/exec
            - github.com/headwater-sql/headwater/catalog
            - github.com/headwater-sql/headwater/connectors
            - github.com/headwater-sql/headwater/engines
            - github.com/headwater-sql/headwater/internal/backoff
            - github.com/headwater-sql/headwater/internal/flow
            - github.com/headwater-sql/headwater/edge
            - github.com/headwater-sql/headwater/planner
            - github.com/headwater-sql/headwater/internal/steer
            - github.com/headwater-sql/headwater/internal/tune
            - github.com/headwater-sql/headwater/internal/offload
            - github.com/headwater-sql/headwater/internal/engine
            - github.com/headwater-sql/headwater/pgwire
            - github.com/headwater-sql/headwater/internal/console
          deny: *above

formatters:
  enable:
    - gofmt
