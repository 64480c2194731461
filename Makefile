# `make test` needs only Go. `make e2e` and `make lint` install their programs from conda-forge, once, below TOOLS.

TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/syncline
# More flags for `go test`, such as TESTFLAGS='-run Prune -v'.
TESTFLAGS ?=
BENCHFLAGS ?=
FAULT_RUNS ?= 200
MODEL_HISTORIES ?= 10000
SIMULATION_RUNS ?= 10000
FUZZ_TIME ?= 30s

KUBERNETES_VERSION := 1.34.3
OLDEST_KUBERNETES_VERSION := 1.30.3
GOLANGCI_LINT_VERSION := 2.12.2
HELM_VERSION := 4.2.0
KUSTOMIZE_VERSION := 5.8.1
# The modules of the benchmark's peers take minutes to build, so only `make bench` does.
MODULES := . examples/controller internal/e2e internal/bench internal/bench/worker

control_plane := $(abspath $(TOOLS))/kubernetes-$(KUBERNETES_VERSION)
linter := $(abspath $(TOOLS))/golangci-lint-$(GOLANGCI_LINT_VERSION)
renderers := $(abspath $(TOOLS))/helm-$(HELM_VERSION)-kustomize-$(KUSTOMIZE_VERSION)

# Programs that the caller names are used as they are.
ifeq ($(KUBEBUILDER_ASSETS),)
override KUBEBUILDER_ASSETS := $(control_plane)/bin
e2e faults bench compat tools: $(control_plane)/.installed
endif
ifeq ($(GOLANGCI_LINT),)
override GOLANGCI_LINT := $(linter)/bin/golangci-lint
lint tools: $(linter)/.installed
endif
ifeq ($(RENDERERS),)
override RENDERERS := $(renderers)/bin
race e2e compat tools: $(renderers)/.installed
endif
# Tests that need helm or kustomize skip without them.
race e2e compat: export PATH := $(abspath $(RENDERERS)):$(PATH)

.DEFAULT_GOAL := test
.PHONY: test crashes race e2e e2e-oldest faults model simulation fuzz bench vet lint api api-record compat portable tools

test:
	go test $(TESTFLAGS) ./...

# `make test` lets the process die at a sample of an operation's requests, and this at every one.
crashes:
	SYNCLINE_EVERY_REQUEST=1 go test -vet=off -timeout=20m -run 'TheSameWherever' $(TESTFLAGS) ./sync ./sync/autosync

# The detector slows the exhaustive tests tenfold, so here they are sampled. `make vet` does the vetting.
race:
	go test -race -vet=off -short $(TESTFLAGS) ./...
	go -C examples/controller test -race -vet=off $(TESTFLAGS) ./...

# The servers are no input that Go's test cache knows of, hence -count=1. The tests often wait for a controller,
# so more of them run at once than a small machine has processors.
e2e:
	KUBEBUILDER_ASSETS="$(abspath $(KUBEBUILDER_ASSETS))" SYNCLINE_CORPUS="$(abspath $(SYNCLINE_CORPUS))" \
		go -C internal/e2e test -count=1 -vet=off -parallel=8 -timeout=30m $(TESTFLAGS) ./...

# The same tests on the oldest Kubernetes that is supported, whichever programs KUBEBUILDER_ASSETS names.
e2e-oldest:
	$(MAKE) e2e KUBERNETES_VERSION=$(OLDEST_KUBERNETES_VERSION) KUBEBUILDER_ASSETS=

faults:
	KUBEBUILDER_ASSETS="$(abspath $(KUBEBUILDER_ASSETS))" SYNCLINE_FAULT_RUNS=$(FAULT_RUNS) \
		go -C internal/e2e test -count=1 -timeout=60m $(TESTFLAGS) ./faults

model:
	go test -timeout=60m $(TESTFLAGS) ./internal/model -histories=$(MODEL_HISTORIES)

# With -v it prints how often each fault, and each limit of the guarantees, has occurred.
simulation:
	go test -timeout=60m -v $(TESTFLAGS) ./internal/simulation -runs=$(SIMULATION_RUNS)

# Go fuzzes one target at a time.
fuzz:
	go test -list '^Fuzz' ./... | awk '/^Fuzz/ {names[$$1]} /^ok/ {for (name in names) print $$2, name; delete names}' | \
		while read -r package name; do go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) $$package || exit; done

bench:
	KUBEBUILDER_ASSETS="$(abspath $(KUBEBUILDER_ASSETS))" go -C internal/bench run . $(BENCHFLAGS)

api:
	.ci/api

api-record:
	.ci/api record

# Checks the API and the stored data against the release, which it takes from Git's history.
compat:
	KUBEBUILDER_ASSETS="$(abspath $(KUBEBUILDER_ASSETS))" .ci/compat "$(abspath $(TOOLS))/compat"

portable:
	for system in linux darwin windows; do CGO_ENABLED=0 GOOS=$$system go build ./... || exit; done

vet:
	for module in $(MODULES); do go -C $$module vet ./... || exit; done

lint:
	for module in $(MODULES); do \
		(cd $$module && "$(GOLANGCI_LINT)" run --allow-parallel-runners --config "$(CURDIR)/.golangci.yml" ./...) || exit; \
	done

tools:

$(control_plane)/.installed: packages := kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client etcd
$(control_plane)/.installed: instead := KUBEBUILDER_ASSETS to a directory with etcd, kube-apiserver, kube-controller-manager and kubectl
$(linter)/.installed: packages := golangci-lint=$(GOLANGCI_LINT_VERSION)
$(linter)/.installed: instead := GOLANGCI_LINT to your own golangci-lint
$(renderers)/.installed: packages := kubernetes-helm=$(HELM_VERSION) kustomize=$(KUSTOMIZE_VERSION)
$(renderers)/.installed: instead := RENDERERS to a directory with helm and kustomize

# The mark comes last, so an interrupted installation starts over.
$(control_plane)/.installed $(linter)/.installed $(renderers)/.installed:
	@command -v micromamba >/dev/null || { \
		echo "micromamba is needed to install $(packages)." >&2; \
		echo "Put it on your PATH, or set $(instead)." >&2; \
		exit 1; \
	}
	rm -rf "$(@D)"
	micromamba create --yes --quiet --prefix "$(@D)" --override-channels --channel conda-forge $(packages)
	touch "$@"
