version: "2"

run:
  timeout: 20m
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - funlen
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - predeclared
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    # The layers of docs/architecture.md. The longest matching prefix decides.
    depguard:
      rules:
        apis:
          list-mode: lax
          files: ["**/apis/**", "!$test"]
          allow:
            - github.com/templateoperator/template-operator/apis/
          deny:
            - {pkg: github.com/templateoperator/template-operator/, desc: apis/ is imported by other programs and stands alone}
        base:
          list-mode: lax
          files: ["**/pkg/kube/**", "**/pkg/metrics/*.go", "**/pkg/status/mask/**", "**/pkg/status/messages/**", "!$test"]
          allow:
            - github.com/templateoperator/template-operator/pkg/kube/
            - github.com/templateoperator/template-operator/pkg/metrics$
            - github.com/templateoperator/template-operator/pkg/status/mask
            - github.com/templateoperator/template-operator/pkg/status/messages
          deny:
            - {pkg: github.com/templateoperator/template-operator/, desc: the base layer knows nothing of the operator}
        engine-parts:
          list-mode: lax
          files: ["**/pkg/apply/**", "**/pkg/charts/**", "**/pkg/inventory/**", "**/pkg/render/**", "!$test"]
          allow:
            - github.com/templateoperator/template-operator/pkg/kube/
            - github.com/templateoperator/template-operator/pkg/metrics$
            - github.com/templateoperator/template-operator/pkg/status/mask
            - github.com/templateoperator/template-operator/pkg/status/messages
            - github.com/templateoperator/template-operator/pkg/apply
            - github.com/templateoperator/template-operator/pkg/charts
            - github.com/templateoperator/template-operator/pkg/inventory
            - github.com/templateoperator/template-operator/pkg/render
            - github.com/templateoperator/template-operator/pkg/status/fields
          deny:
            - {pkg: github.com/templateoperator/template-operator/, desc: a part of the engine knows neither the engine nor an API}
        status-fields:
          list-mode: lax
          files: ["**/pkg/apply/**", "**/pkg/charts/**", "**/pkg/inventory/**"]
          deny:
            - {pkg: github.com/templateoperator/template-operator/pkg/status/fields, desc: only the render workers run status fields}
        engine:
          list-mode: lax
          files: ["**/pkg/engine/**"]
          allow:
            - github.com/templateoperator/template-operator/pkg/kube/
            - github.com/templateoperator/template-operator/pkg/metrics$
            - github.com/templateoperator/template-operator/pkg/status/mask
            - github.com/templateoperator/template-operator/pkg/status/messages
            - github.com/templateoperator/template-operator/pkg/apply
            - github.com/templateoperator/template-operator/pkg/charts
            - github.com/templateoperator/template-operator/pkg/inventory
            - github.com/templateoperator/template-operator/pkg/render
          deny:
            - {pkg: github.com/templateoperator/template-operator/, desc: the engine knows no API; translate in pkg/spec}
        api:
          list-mode: lax
          files: ["**/pkg/**", "!**/pkg/cli/**"]
          deny:
            - {pkg: github.com/templateoperator/template-operator/pkg/cli, desc: only main and the manager use the commands}
        pkg:
          list-mode: lax
          files: ["**/pkg/**"]
          deny:
            - {pkg: github.com/templateoperator/template-operator/controllers/, desc: move what is shared into pkg}
    funlen:
      lines: 80
      statements: 50
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments:
            - disableStutteringCheck
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
    testifylint:
      disable:
        # Tables check several errors in one run, and compare decoded numbers exactly.
        - require-error
        - float-compare
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A table of cases is long by nature.
      - path: _test\.go
        linters: [funlen]

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
