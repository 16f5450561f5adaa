VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
TOOLS := $(CURDIR)/.tools/bin
# What the tests with the build tag "heavy" run, besides Envoy.
HEAVY := node mcp-clients everything-server valkey kubernetes freshservice-mcp panos-mcp jaeger

export CGO_ENABLED := 0
export GOFLAGS += -buildvcs=false -trimpath
export REGAL_DISABLE_VERSION_CHECK := 1

.PHONY: build tools tools-all tools-lint demo demo-jaeger test test-all lint help

build: ## Build the static binary bin/toolgate
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o bin/toolgate ./cmd/toolgate

tools: ## Install Envoy as .tools/bin/envoy
	@scripts/tool envoy

tools-lint: ## Install the linters
	@scripts/tool golangci-lint regal

tools-all: tools ## Install all that test-all needs (building Jaeger takes minutes, once)
	@scripts/tool $(HEAVY)

demo: build ## Show toolgate at work in front of a small MCP server
	@if [ -z "$$ENVOY_BIN" ] && scripts/tool envoy; then export ENVOY_BIN="$(TOOLS)/envoy"; fi; bin/toolgate demo

demo-jaeger: build tools ## Run the demo with real Jaeger, until Ctrl-C (building Jaeger takes minutes, once)
	@scripts/tool jaeger
	@scripts/tool jaeger-query || echo "Going on without jaeger-query: a Jaeger built from source answers queries but shows no UI." >&2
	@PATH="$(TOOLS):$$PATH" bin/toolgate demo --jaeger

test: tools ## Run the Go and Rego tests, with real Envoy
	ENVOY_BIN="$${ENVOY_BIN:-$(TOOLS)/envoy}" go test ./...

test-all: tools-all ## Also test with the conformance suite, real clients and servers, Jaeger, Valkey and Kubernetes
	PATH="$(TOOLS):$$PATH" go test -tags heavy -timeout 45m ./...

lint: tools-lint ## Lint the Go code, its tests and the Rego
	"$(TOOLS)/golangci-lint" run ./...
	go vet -tags heavy ./...
	"$(TOOLS)/regal" lint policies

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-11s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
