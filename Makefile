# This tag leaves out kustomize's plugin loader, which cli-runtime would link and kpatch never calls.
TAGS := kustomize_disable_go_plugin_support
TESTCLUSTER := go run ./internal/testcluster/cmd/testcluster
TESTFLAGS ?=
PACKAGES ?= ./...

.DEFAULT_GOAL := help
.PHONY: help build test lint demo cluster

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-8s %s\n", $$1, $$2 }' Makefile

build: ## Build a static bin/kpatch
	CGO_ENABLED=0 go build -tags $(TAGS) -o bin/kpatch ./cmd/kpatch

test: ## Run every test, on a real control plane (KPATCH_TEST_VERSION=1.30, 1.34 or 1.37)
	$(TESTCLUSTER) fetch
	KPATCH_TEST_REQUIRED=1 go test -count=1 -timeout 30m $(TESTFLAGS) $(PACKAGES)

lint: ## Run golangci-lint on the code and its tests
	sh tools/golangci-lint.sh run --allow-serial-runners

# Not through build: without cgo, every library would be compiled a second time.
demo: ## Patch the examples on a throwaway cluster
	go build -tags $(TAGS) -o bin/kpatch ./cmd/kpatch
	@PATH="$(CURDIR)/bin:$$PATH" $(TESTCLUSTER) run -- sh examples/demo.sh

cluster: ## Keep a test cluster up, and print how to reach it
	@$(TESTCLUSTER) up
