.PHONY: build test lint cluster bench faults soak fuzz dist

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

# Twenty minutes of faults on real processes, on a Cassandra of its own.
faults:
	CASSANDRA_NET=127.0.2 COMMITLOG=batch FAULTS_SECONDS=$${FAULTS_SECONDS:-1200} \
		scripts/cassandra run go test ./test/faults -run TestFaults -count 1 -v -timeout 0

# Twenty minutes of steady load, watching for leaks.
soak:
	SOAK_SECONDS=$${SOAK_SECONDS:-1200} scripts/cassandra run go test ./test/faults -run TestSoak -count 1 -v -timeout 0

# Each fuzz target in turn, for FUZZTIME.
fuzz:
	@scripts/fuzz

dist:
	@scripts/dist
