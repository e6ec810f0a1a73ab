GO ?= go
GOLANGCI_LINT ?= $(GO) run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build demo test lint bench clean

build: ## Write both programs to bin/
	$(GO) build -o bin/ ./cmd/headwater
	CGO_ENABLED=0 $(GO) build -o bin/ ./cmd/headwater-edge

demo: ## Run the main job on generated data; DEMO_FLAGS='--for 0' keeps it running
	$(GO) build -o bin/ ./cmd/headwater
	bin/headwater demo $(DEMO_FLAGS)

test: ## Run every test; those that need PostgreSQL, psql or kcat skip without them
	$(GO) test -timeout 15m ./...

lint: ## Run go vet and golangci-lint
	$(GO) vet ./...
	$(GOLANGCI_LINT) run

bench: build ## Time Nexmark through the real server, beside Flink
	$(GO) run ./tests/bench $(BENCH_FLAGS)

clean:
	rm -rf bin .cache
