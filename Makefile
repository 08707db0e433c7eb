# This tag leaves out kustomize's plugin loader, which cli-runtime would link and kpatch never calls.
TAGS := kustomize_disable_go_plugin_support
TESTCLUSTER := go run ./internal/testing/testcluster/cmd/testcluster
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PREFIX ?= $(HOME)/.local
TESTFLAGS ?=
BENCHFLAGS ?=
PACKAGES ?= ./...

.DEFAULT_GOAL := help
.PHONY: help build install test test-node lint bench demo cluster

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' Makefile

build: ## Build a static bin/kpatch
	CGO_ENABLED=0 go build -tags $(TAGS) -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o bin/kpatch ./cmd/kpatch

install: build ## Put kpatch and its plugins for kubectl and Helm in PREFIX (default ~/.local)
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install bin/kpatch "$(DESTDIR)$(PREFIX)/bin/kpatch"
	ln -sf kpatch "$(DESTDIR)$(PREFIX)/bin/kubectl-kpatch"
	ln -sf kpatch "$(DESTDIR)$(PREFIX)/bin/kubectl_complete-kpatch"
	install -d "$(DESTDIR)$(PREFIX)/share/kpatch/helm-plugin"
	install -m 644 helm-plugin/plugin.yaml "$(DESTDIR)$(PREFIX)/share/kpatch/helm-plugin"

# Without the tag, each test program that holds kustomize would need the slow external linker.
test: ## Run every test, on a real control plane (KPATCH_TEST_VERSION=1.30, 1.34 or 1.37)
	$(TESTCLUSTER) fetch
	KPATCH_TEST_REQUIRED=1 go test -tags $(TAGS) -count=1 -timeout 40m $(PACKAGES) $(TESTFLAGS)

# The node has no network, so the modules that the tests build kpatch from must be at hand.
test-node: ## Run the tests that need a real kubelet (needs Debian, root and micromamba)
	go mod download
	go test -tags $(TAGS) -count=1 -timeout 30m ./internal/testing/e2e -node $(TESTFLAGS)

lint: ## Run golangci-lint on the code and its tests
	sh tools/golangci-lint.sh run --allow-serial-runners

bench: build ## Time kpatch beside kubectl
	go run ./bench $(BENCHFLAGS)

# Not through build: with its flags, every library would be compiled a second time.
demo: ## Patch the examples on a throwaway cluster
	go build -tags $(TAGS) -o bin/kpatch ./cmd/kpatch
	@PATH="$(CURDIR)/bin:$$PATH" $(TESTCLUSTER) run -- sh examples/demo.sh

cluster: ## Keep a test cluster up, and print how to reach it
	@$(TESTCLUSTER) up
