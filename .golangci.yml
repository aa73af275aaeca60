version: "2"

run:
  relative-path-mode: gomod

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - funlen
    - gocognit
    - gocritic
    - gosec
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      # The engine takes its time from a clock. The live driver is what reads the real one.
      - linters: [forbidigo]
        path-except: ^internal/(engine/(wire|link|dma|node)|manager/routing)/
      - linters: [forbidigo, gosec, funlen]
        path: _test\.go$
      # QPs are queue pairs, and not queries per second.
      - linters: [revive]
        text: should be \w*QPS
      - linters: [gosec]
        path: ^(test|bench)/
      # The kernel's constants keep its spelling.
      - linters: [revive]
        path: ^internal/linux/abi/
        text: ALL_CAPS

  settings:
    funlen: {lines: 80, statements: 55}
    gocognit: {min-complexity: 30}
    nolintlint: {require-explanation: true, require-specific: true}
    gosec:
      excludes:
        - G103 # unsafe: rings and kernel structures are shared memory
        - G104 # unchecked errors are errcheck's job
        - G115 # integer conversions: wire fields are narrowed on purpose
        - G204 # starting the user's programs is the product
        - G304 # so is reading the files that the user names
        - G404 # faults and workloads need seeded random numbers
        - G602 # slice bounds: wrong on fixed-size headers
        - G702 # as G204
        - G703 # as G304
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the engine takes its time from internal/engine/clock
    # A test in test/docs holds imports to the table of layers in docs/architecture.md.
    depguard:
      rules:
        engine-does-no-io:
          files: ["${base-path}/internal/engine/wire/**", "${base-path}/internal/engine/link/**", "${base-path}/internal/engine/node/**", "${base-path}/internal/manager/routing/**", "!$test"]
          deny:
            - {pkg: os$, desc: the engine does no I/O}
            - {pkg: os/, desc: the engine does no I/O}
            - {pkg: net$, desc: the engine does no I/O}
            - {pkg: net/http, desc: the engine does no I/O}
