.PHONY: build test test-all test-clicks lint docs cluster regions bench faults faults-regions soak fuzz dist

build:
	go build -o hopring ./cmd/hopring

# The tests that need only Go. They mostly wait, so more of them run at once than there are cores.
test:
	@echo "Compiling, then testing each package. make test-all adds Cassandra, Kafka, the browser and the faults."
	@RAPID_SEED=$${RAPID_SEED:-1} go tool gotestsum --format pkgname --format-hide-empty-pkg --hide-summary skipped \
		-- -count 1 -p 3 -parallel 4 ./...

# Every test, with the race detector, on real services.
test-all:
	@scripts/test-all

# A million clicks over 2,000 links, across restarts and kills, on each of the two click paths.
test-clicks:
	HOPRING_TEST_ALL=1 HOPRING_TEST_CLICKS=1000000 scripts/cassandra run \
		go test ./test/e2e -run 'TestClicksInCassandra|TestClicksThroughKafka' -parallel 1 -count 1 -v -timeout 1h

# The cache is kept here, because a shared one replays the findings of other checkouts.
lint:
	go vet ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/out/lint" golangci-lint run --timeout 10m ./...
	npx --yes --package typescript@5 tsc --project edge/internal/console

# Writes docs/reference.md from the flags and metrics in the code.
docs:
	go test ./cmd/hopring -run TestTheReferenceIsCurrent -write-reference

# Cassandra and three nodes to play with, until Ctrl-C.
cluster:
	@scripts/cluster

# The same in three regions, 80 ms apart, with two nodes in each. It needs Linux and root.
regions:
	@CASSANDRA_REGIONS=1 scripts/cluster

# The figures of docs/performance.md. BENCH=-docs writes them there.
bench:
	scripts/cassandra run go run ./bench/suite $(BENCH)

# Twenty minutes of faults on real processes with the race detector, on a Cassandra of its own.
faults:
	HOPRING_TEST_RACE=1 CASSANDRA_NET=127.0.2 COMMITLOG=batch FAULTS_SECONDS=$${FAULTS_SECONDS:-1200} \
		scripts/cassandra run go test ./test/faults -run TestFaults -count 1 -v -timeout 0

# The same across three regions, which are cut off, killed and frozen. It needs Linux and root.
faults-regions:
	HOPRING_TEST_RACE=1 CASSANDRA_REGIONS=1 CASSANDRA_NET=127.0.5 COMMITLOG=batch FAULTS_SECONDS=$${FAULTS_SECONDS:-1200} \
		scripts/cassandra run go test ./test/faults -run TestRegionFaults -count 1 -v -timeout 0

# Twenty minutes of steady load, watching for leaks.
soak:
	SOAK_SECONDS=$${SOAK_SECONDS:-1200} scripts/cassandra run go test ./test/faults -run TestSoak -count 1 -v -timeout 0

# Each fuzz target in turn, for FUZZTIME.
fuzz:
	@scripts/fuzz

dist:
	@scripts/dist
