# Everything here needs only Go and make. Run `make help` for the targets.

GO ?= go

# Extra flags for `go test`, such as TESTFLAGS='-run TestPrune -v'.
TESTFLAGS ?=

# What `make lint` checks.
PACKAGES ?= ./...

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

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

.PHONY: test
test: control-plane ## Run every test, the end-to-end ones on a real control plane
	$(GO) test -timeout 20m $(TESTFLAGS) ./...

.PHONY: vet
vet: ## Run go vet
	$(GO) vet ./...

.PHONY: lint
lint: bin/golangci-lint ## Run golangci-lint on all code
	bin/golangci-lint run $(PACKAGES)

# $(call generate,DIR) writes the generated files under DIR, at their paths in the repository.
define generate
	for package in apis/*/; do \
		bin/controller-gen object paths=./$$package output:object:dir=$(1)/$$package || exit; \
	done
	bin/controller-gen crd paths=./apis/v2alpha1/... output:crd:dir=$(1)/config/crd/bases
	$(if $(wildcard apis/v1alpha1),bin/controller-gen crd paths=./apis/v1alpha1/... output:crd:dir=$(1)/config/crd/v1alpha1)
endef

.PHONY: generate
generate: bin/controller-gen ## Regenerate the deep-copy code and the CRDs
	$(call generate,.)

.PHONY: check-generated
check-generated: bin/controller-gen ## Fail if a generated file is stale
	rm -rf bin/generated
	$(call generate,bin/generated)
	@(cd bin/generated && find . -type f; cd ../.. && find ./config/crd/bases -type f) | sort -u | \
		while read -r file; do \
			diff -u $$file bin/generated/$$file || { echo "$$file is stale: run make generate"; exit 1; }; \
		done; status=$$?; rm -rf bin/generated; exit $$status

.PHONY: control-plane
control-plane: ## Put etcd, the Kubernetes servers and kubectl in bin/control-plane
	@GO=$(GO) hack/control-plane.sh

.PHONY: clean
clean: dev-stop ## Remove bin/ and .dev/
	rm -rf bin .dev

.PHONY: bin/sandbox
bin/sandbox:
	@$(GO) build -o $@ ./tests/sandbox

# Each tool has a module of its own, so that its dependencies never move the operator's.

bin/controller-gen: tests/tools/controller-gen/go.mod
	@echo "Building controller-gen (about a minute, once)"
	$(GO) build -C $(<D) -o $(CURDIR)/$@ sigs.k8s.io/controller-tools/cmd/controller-gen
	@touch $@

bin/golangci-lint: tests/tools/golangci-lint/go.mod
	@GO=$(GO) hack/golangci-lint.sh
