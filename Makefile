# Targets that need other programs install them first, and say what they install.
# ONLY=PATTERN narrows test, test-long, race, soak, fuzz and bench to the names that match.

ONLY ?= .
FUZZTIME ?= 10s
SEEDS ?= 10000
SOAK ?= 20m
LINT_VERSION := 2.12.2
PLATFORMS := linux/arm64 darwin/arm64 windows/amd64

export CGO_ENABLED := 0
# With the same flags everywhere, all targets share one build of each package.
export GOFLAGS += -trimpath
export PATH := $(PATH):$(CURDIR)/.tools/lint/bin
# The linter caches findings with their paths, and those from another checkout would miss our exclusions.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

# Verbs programs spin, so packages that ran side by side would slow each other down.
GO_TEST := SOFTIB_BIN=$(CURDIR)/bin/softib go test -p 1 -vet=off

.PHONY: build demo test test-long soak race fuzz bench lint cross tools clean

build:
	go build -o bin/softib ./cmd/softib

demo: build
	@scripts/install-debian ibverbs-utils ibverbs-providers perftest
	bin/softib demo

test: build tools
	$(GO_TEST) -timeout 20m -run '$(ONLY)' $(TESTFLAGS) ./...

test-long: build tools
	@scripts/install-conda intel-mpi impi_rt || true
	@scripts/install-conda pytorch pytorch-cpu || true
	SOFTIB_LONG=1 $(GO_TEST) -timeout 3h -run '$(ONLY)' $(TESTFLAGS) ./...

# Random fabrics under faults on the virtual clock, and then stock programs under faults.
# Seeds on the live scheduler mostly wait, so many run at once.
soak: build tools
	SOFTIB_SEEDS=$(SEEDS) SOFTIB_SOAK=$(SOAK) $(GO_TEST) -timeout 0 -count 1 -parallel 32 -run '$(ONLY)' $(TESTFLAGS) ./test/soak

# The race detector needs a C compiler, though softib has no C. -short leaves out slow tests that have one thread.
race:
	@command -v gcc >/dev/null || scripts/install-debian gcc libc6-dev
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race -short -vet=off -run '$(ONLY)' $(TESTFLAGS) $$(scripts/threaded-packages)

fuzz:
	@scripts/fuzz $(FUZZTIME) '$(ONLY)'

bench: build tools
	@scripts/install-debian g++ libns3-dev
	$(GO_TEST) -timeout 0 -run '^$$' -bench '$(ONLY)' -benchtime 1x ./bench

lint: lint-console
	@command -v golangci-lint >/dev/null || scripts/install-conda lint golangci-lint=$(LINT_VERSION) || { \
		echo "Building golangci-lint into .tools/lint"; \
		GOBIN=$(CURDIR)/.tools/lint/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION); }
	go vet ./...
	env golangci-lint run

# It only has to compile, so it is not optimised.
cross:
	for platform in $(PLATFORMS); do GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -gcflags='all=-N -l -dwarf=false' ./... || exit 1; done

# Tests that lack a conda-forge package are skipped, so its absence is not an error here.
tools:
	@scripts/install-debian $$(grep -v '^#' scripts/debian-packages)
	@scripts/install-conda rdma65 rdma-core=65 ucx openmpi=5 || true
	@scripts/install-conda containers apptainer bubblewrap=0.11 || true

clean:
	rm -rf bin dist .tools

# Each file in make/ adds the targets of one topic.
-include make/*.mk
