GO ?= go
GOLANGCI_LINT ?= $(GO) run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
PLATFORMS ?= linux/amd64 linux/arm64 linux/arm darwin/amd64 darwin/arm64
VERSION ?= $(shell git describe --tags --always --dirty --abbrev=12)
PGO = cmd/headwater/default.pgo
# The suites yahoo and kernels run a server within the benchmark, which is therefore built as the server is.
BENCH = $(GO) run $(addprefix -pgo=,$(wildcard $(PGO))) ./tests/bench

.PHONY: build demo test test-install lint bench profile dist libraries clean

build: ## Write both programs to bin/
	$(GO) build -o bin/ ./cmd/headwater
	CGO_ENABLED=0 $(GO) build -o bin/ ./cmd/headwater-edge

demo: ## Run the main job on generated data; DEMO_FLAGS='--for 0' keeps it running
	$(GO) build -o bin/ ./cmd/headwater
	bin/headwater demo $(DEMO_FLAGS)

test: ## Run every test; those that need PostgreSQL, psql or kcat skip without them
	$(GO) test -timeout 15m ./...

test-install: ## Try the last commit as a newcomer would: the tutorial, an archive, go install, embedding
	$(GO) test -count=1 -timeout 30m ./tests/e2e -run TestClone -clone

lint: ## Run go vet and golangci-lint
	$(GO) vet ./...
	$(GOLANGCI_LINT) run

bench: build ## Measure the real server against its targets, beside Flink and DuckDB; BENCH_FLAGS=-h lists the suites
	$(BENCH) $(BENCH_FLAGS)

profile: build ## Write the profile that guides the server's build, from two minutes of varied work
	rm -rf .cache/profiles
	$(BENCH) -profile .cache/profiles -flink=false -duckdb=false -check=false -runs 1 \
		-events 2000000 -latency 3s -soak 40s -views 50 $(PROFILE_FLAGS) nexmark untidy yahoo kafka latency soak
	$(GO) tool pprof -proto -symbolize=none -output $(PGO) bin/headwater .cache/profiles/*.pprof

dist: ## Write release archives for PLATFORMS to dist/, with their checksums
	$(GO) run ./internal/release -version '$(VERSION)' $(PLATFORMS)

libraries: ## Bundle the console's editor and charts again; only this needs Node
	npm ci --prefix internal/console/libraries --ignore-scripts --no-audit --no-fund
	node internal/console/libraries/build.js $(LIBRARIES_FLAGS)

clean:
	rm -rf bin dist .cache
