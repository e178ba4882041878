# The tests and the demo need only Go and make; CONTRIBUTING.md says what a few targets add. Run `make help` for the targets.

GO ?= go

# Extra flags for `go test`, such as TESTFLAGS='-run TestPrune -v'.
TESTFLAGS ?=

# What `make soak` runs: SEEDS seeds of the fault test from SEED on, and each fuzz target for FUZZTIME.
SEED ?= 1
SEEDS ?= 300
FUZZTIME ?= 1m

# What `make lint` checks.
PACKAGES ?= ./...

# What `make dist`, `make bundle` and `make image` call the release. No image is published: IMAGE is
# a placeholder for one in a registry of your own.
VERSION ?= 0.1.0
IMAGE ?= registry.example.com/template-operator:$(VERSION)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist

# What builds images (docker, podman or buildah), and for what. `make publish` pushes them to REGISTRY.
BUILDER ?= docker
IMAGE_PLATFORMS ?= linux/amd64,linux/arm64

# What the workloads of `make test-cluster` run.
BUSYBOX_IMAGE ?= busybox:1.37
export GO VERSION IMAGE BUILDER IMAGE_PLATFORMS REGISTRY PLAIN_HTTP BUSYBOX_IMAGE

# The tests that `make test` leaves to test-olm, test-oldest, test-dist, test-upgrade and test-cluster.
TAGS = olm,oldest,dist,upgrade,cluster

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-17s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: demo
demo: control-plane build bin/sandbox ## Show the operator at work on a throwaway cluster
	@bin/sandbox run hack/demo.sh

.PHONY: dev
dev: control-plane build bin/sandbox ## Leave a fresh cluster and the operator running, with state in .dev/
	@bin/sandbox start

.PHONY: dev-stop
dev-stop: ## Stop what `make dev` started
	@if [ -d .dev ]; then $(GO) run ./tests/sandbox stop; fi

.PHONY: build
build: ## Build bin/template-operator
	@echo "Building the operator (a few minutes the first time)"
	$(GO) build -o bin/template-operator .

# `make vet` runs vet, so the tests need not.
.PHONY: test
test: control-plane bin/helm bin/kustomize ## Run the tests, the end-to-end ones on a real control plane
	$(GO) test -vet=off -timeout 20m $(TESTFLAGS) ./...

.PHONY: test-unit
test-unit: ## Run the unit tests, which need no control plane
	$(GO) test $(TESTFLAGS) ./apis/... ./controllers/... ./pkg/...

.PHONY: test-race
test-race: control-plane ## Run the end-to-end, v1alpha1 and concurrent-render tests under the race detector (needs a C compiler)
	$(GO) test -race -count=1 -run 'Concurrent|NothingIsShared|Tenant|Preempted' $(TESTFLAGS) ./pkg/render
	$(GO) test -race -count=1 -timeout 90m -p 1 -parallel 6 $(TESTFLAGS) ./tests/e2e ./tests/v1alpha1

.PHONY: soak
soak: soak-faults fuzz ## Run soak-faults and fuzz

.PHONY: soak-faults
soak-faults: control-plane ## Run SEEDS seeds of the fault test, from SEED on
	$(GO) test -timeout 0 -count=1 -v -run '^TestNothingIsLostInAStorm$$' ./tests/faults -seed $(SEED) -seeds $(SEEDS) $(TESTFLAGS)

.PHONY: fuzz
fuzz: ## Fuzz each parser for FUZZTIME
	hack/fuzz.sh $(FUZZTIME)

.PHONY: test-upgrade
test-upgrade: control-plane ## Upgrade from each released version, which is built from git history
	$(GO) test -timeout 20m -count=1 -parallel 12 -tags upgrade $(TESTFLAGS) ./tests/upgrade

.PHONY: test-olm
test-olm: control-plane ## Run the manager as OLM would install it (needs Linux with user namespaces)
	$(GO) test -timeout 20m -count=1 -tags olm -run '^TestOLM' $(TESTFLAGS) ./tests/packaging

.PHONY: test-oldest
test-oldest: bin/helm bin/kustomize ## Install and use the operator on the oldest Kubernetes that it supports (needs micromamba)
	@$(if $(OLDEST_CONTROL_PLANE_DIR),,hack/oldest-control-plane.sh)
	CONTROL_PLANE_DIR=$(or $(OLDEST_CONTROL_PLANE_DIR),bin/oldest-control-plane) \
		$(GO) test -timeout 20m -count=1 -tags oldest -run '^TestInstall$$|^TestOldest' $(TESTFLAGS) ./tests/packaging

.PHONY: test-dist
test-dist: control-plane bin/helm bin/kustomize ## Build and try the release archives, and go install from a fresh clone
	$(GO) test -timeout 60m -count=1 -tags dist -run '^TestDist' $(TESTFLAGS) ./tests/packaging

# These tests install, remove and push, so a KUBECONFIG or a REGISTRY in the environment does not count.
argument = $(if $(filter command,$(origin $(1))),$($(1)))
export TEST_KUBECONFIG = $(call argument,KUBECONFIG)
export TEST_REGISTRY = $(call argument,REGISTRY)
CLUSTER_TEST = $(GO) test -timeout 40m -count=1 -failfast -tags cluster

.PHONY: test-cluster
test-cluster: $(if $(TEST_KUBECONFIG),cluster-tools) ## Run the operator in pods: on a node that this starts, or with KUBECONFIG=FILE IMAGE=IMAGE
ifneq ($(TEST_KUBECONFIG),)
	$(CLUSTER_TEST) -run '^TestCluster$(if $(TEST_REGISTRY),|^TestPublish)' $(TESTFLAGS) ./tests/cluster
else
	@exec hack/node/run.sh make --assume-old=cluster-tools image test-cluster KUBECONFIG=/run/node/admin.kubeconfig \
		BUILDER=buildah REGISTRY=registry.example.com/team BUSYBOX_IMAGE=registry.example.com/busybox \
		IMAGE_PLATFORMS=$(IMAGE_PLATFORMS) TESTFLAGS="$(TESTFLAGS)"
endif

.PHONY: test-cluster-olm
test-cluster-olm: cluster-tools ## Install, upgrade and uninstall on a cluster that has OLM, with KUBECONFIG=FILE REGISTRY=HOST/PATH
	$(CLUSTER_TEST) -run '^TestOLM' $(TESTFLAGS) ./tests/cluster

.PHONY: cluster-tools
cluster-tools: control-plane bin/helm bin/kustomize bin/operator-sdk bin/opm

.PHONY: bench
bench: control-plane build ## Measure the operator on a fleet; BENCHFLAGS=-h lists the options
	$(GO) run ./tests/bench $(BENCHFLAGS)

.PHONY: vet
vet: ## Run go vet
	$(GO) vet -tags $(TAGS) ./...

# Cached findings hold absolute paths, so a cache shared with another checkout reports that one's files.
.PHONY: lint
lint: bin/golangci-lint ## Run golangci-lint on all code
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache bin/golangci-lint run --build-tags $(TAGS) $(PACKAGES)

# $(call generate,DIR) writes the generated files under DIR, at their paths in the repository.
define generate
	for package in apis/*/; do \
		bin/controller-gen object paths=./$$package output:object:dir=$(1)/$$package || exit; \
	done
	bin/controller-gen crd paths=./apis/v2alpha1/... output:crd:dir=$(1)/config/crd/bases
	bin/controller-gen crd paths=./apis/v1alpha1/... output:crd:dir=$(1)/config/crd/v1alpha1
	mkdir -p $(1)/docs
	$(GO) run ./hack/apidoc $(1)/docs/api.md $(1)/config/crd/bases $(1)/config/crd/v1alpha1
endef

.PHONY: generate
generate: bin/controller-gen ## Regenerate the deep-copy code, the CRDs and docs/api.md
	$(call generate,.)

.PHONY: bundle
bundle: bin/kustomize bin/operator-sdk ## Regenerate the OLM bundle: bundle/ and bundle.Dockerfile
	hack/bundle.sh .

.PHONY: check-generated
check-generated: bin/controller-gen bin/kustomize bin/operator-sdk ## Fail if a generated file or the bundle is stale
	rm -rf bin/generated
	$(call generate,bin/generated)
	hack/bundle.sh bin/generated
	@(cd bin/generated && find . -type f; cd ../.. && find ./config/crd/*/ ./bundle -type f | tr -s /) | sort -u | \
		while read -r file; do \
			diff -u $$file bin/generated/$$file || { echo "$$file is stale: run make generate bundle"; exit 1; }; \
		done; status=$$?; rm -rf bin/generated; exit $$status

.PHONY: scorecard
scorecard: bin/operator-sdk bin/scorecard-test ## Validate the bundle and run the scorecard tests, without a cluster
	@hack/scorecard.sh

.PHONY: manifests
manifests: bin/kustomize ## Write crds.yaml, crds-v1alpha1.yaml and install.yaml to dist/
	mkdir -p $(DIST)
	cat config/crd/bases/*.yaml >$(DIST)/crds.yaml
	cat config/crd/v1alpha1/*.yaml >$(DIST)/crds-v1alpha1.yaml
	hack/manifests.sh config/default >$(DIST)/install.yaml

.PHONY: chart
chart: bin/helm ## Package the Helm chart in dist/
	hack/chart.sh $(DIST)

.PHONY: dist
dist: manifests chart ## Build a release in dist/: manifests, the chart, an archive for each of PLATFORMS, and checksums
	hack/dist.sh $(DIST) $(PLATFORMS)

.PHONY: image
image: ## Build IMAGE for IMAGE_PLATFORMS, and push it
	hack/image.sh $(IMAGE) --build-arg VERSION=$(VERSION) .

.PHONY: publish
publish: ## Build the image, the bundle, the catalog and the chart, and push them to REGISTRY=HOST/PATH
	@hack/publish.sh $(DIST)

.PHONY: control-plane
control-plane: ## Put etcd, the Kubernetes servers and kubectl in bin/control-plane
	@hack/control-plane.sh

.PHONY: clean
clean: dev-stop ## Remove bin/, dist/ and .dev/
	rm -rf bin dist .dev

.PHONY: bin/sandbox
bin/sandbox:
	@$(GO) build -o $@ ./tests/sandbox

# Each tool has a module of its own, so that its dependencies never move the operator's.

bin/controller-gen: tests/tools/controller-gen/go.mod
	@echo "Building controller-gen (about a minute, once)"
	$(GO) build -C $(<D) -o $(CURDIR)/$@ sigs.k8s.io/controller-tools/cmd/controller-gen
	@touch $@

bin/golangci-lint bin/helm bin/kustomize bin/operator-sdk: bin/%: tests/tools/%/go.mod
	@hack/tool.sh $*

bin/opm bin/scorecard-test: bin/%: tests/tools/operator-sdk/go.mod
	@hack/tool.sh $*
