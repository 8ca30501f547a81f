.PHONY: build test lint cluster bench faults fuzz dist

build:
	go build -o hopring ./cmd/hopring

# Every test, with the race detector, on real services.
test:
	@scripts/test

lint:
	go vet ./...
	golangci-lint run --timeout 10m ./...
	npx --yes --package typescript@5 tsc --project edge/internal/console

# Cassandra and three nodes to play with, until Ctrl-C.
cluster:
	@scripts/cluster

# The figures of docs/performance.md. BENCH=-docs writes them there.
bench:
	scripts/cassandra run go run ./bench/suite $(BENCH)

# Each fuzz target in turn, for FUZZTIME.
fuzz:
	@scripts/fuzz

dist:
	@scripts/dist
