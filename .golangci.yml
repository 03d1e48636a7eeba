version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - modernize
    - nilerr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    # Imports point down the list in docs/architecture.md. Each rule names a folder, and forbids it to all the folders below it.
    depguard:
      rules:
        caddy:
          files: ["**/internal/**", "**/robotstxt/**", "!**/internal/caddyx/**"]
          deny: [{pkg: github.com/caddyserver/caddy/v2}, {pkg: "github.com/caddyrobotsenforce/caddy-robots-enforce$"}]
        caddyx:
          files: ["**/internal/{cli,audit,observe,engine,respond,source,policy,verify,store,agent,base}/**", "**/robotstxt/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/internal/caddyx}]
        cli:
          files: ["**/internal/{audit,observe,engine,respond,source,policy,verify,store,agent,base}/**", "**/robotstxt/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/internal/cli}]
        audit:
          files: ["**/internal/{observe,engine,respond,source,policy,verify,store,agent,base}/**", "**/robotstxt/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/internal/audit}]
        observe:
          files: ["**/internal/{engine,respond,source,policy,verify,store,agent,base}/**", "**/robotstxt/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe}]
        engine:
          files: ["**/internal/{respond,source,policy,verify,store,agent,base}/**", "**/robotstxt/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/internal/engine}]
        respond:
          files: ["**/internal/{source,policy,verify,store,agent,base}/**", "**/robotstxt/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/internal/respond}]
        source:
          files: ["**/internal/{policy,verify,store,agent,base}/**", "**/robotstxt/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/internal/source}]
        policy:
          files: ["**/internal/{verify,store,agent,base}/**", "**/robotstxt/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/internal/policy}]
        verify:
          files: ["**/internal/{store,agent,base}/**", "**/robotstxt/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/internal/verify}]
        store:
          files: ["**/internal/{agent,base}/**", "**/robotstxt/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/internal/store}]
        agent:
          files: ["**/internal/base/**", "**/robotstxt/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/internal/agent}]
        robotstxt:
          files: ["**/internal/base/**", "!$test"]
          deny: [{pkg: github.com/caddyrobotsenforce/caddy-robots-enforce/robotstxt}]
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofumpt
    - goimports
