# Three edge nodes behind HAProxy, over three Cassandra nodes. It needs about 6 GB of memory.
#
#   printf 'HOPRING_%s=%s\n' ADMIN_KEY "$(openssl rand -hex 24)" CLUSTER_SECRET "$(openssl rand -hex 24)" >.env
#   docker compose up --build --wait
#   docker compose exec edge1 sh -c 'hopring shorten --key "$HOPRING_ADMIN_KEY" https://example.com/'
#
# Only the load balancer is published, on 127.0.0.1:8080. To serve others, add PUBLISH=0.0.0.0:80 and your
# HOPRING_BASE_URL to .env. Cassandra has no password, and its nodes share one machine, so make backups.
#
# To send clicks through Kafka to ClickHouse, add these lines to .env and run "up" again:
#
#   COMPOSE_PROFILES=clicks
#   CLICKHOUSE_PASSWORD=letters-and-digits-of-your-own
#   HOPRING_KAFKA=kafka:9092
#   HOPRING_CLICKHOUSE=http://hopring:${CLICKHOUSE_PASSWORD}@clickhouse:8123/hopring
name: hopring

x-cassandra: &cassandra
  image: cassandra:5.0
  restart: unless-stopped
  stop_grace_period: 1m
  environment:
    CASSANDRA_CLUSTER_NAME: hopring
    CASSANDRA_SEEDS: 172.29.80.11,172.29.80.12
    MAX_HEAP_SIZE: 1G
    HEAP_NEWSIZE: 200M
    JVM_EXTRA_OPTS: -Dcassandra.config.allow_system_properties=true -Dcassandra.settings.paxos_variant=v2
  healthcheck:
    test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9042"]
    interval: 5s
    start_period: 5m

x-edge: &edge
  build: .
  restart: unless-stopped
  stop_grace_period: 90s
  depends_on:
    cassandra3: {condition: service_healthy}
  healthcheck:
    test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8080/readyz"]
    interval: 5s
    start_period: 5m
  environment:
    HOPRING_ADMIN_KEY: ${HOPRING_ADMIN_KEY:?put it in .env, as the top of docker-compose.yml shows}
    HOPRING_CLUSTER_SECRET: ${HOPRING_CLUSTER_SECRET:?put it in .env, as the top of docker-compose.yml shows}
    HOPRING_BASE_URL: ${HOPRING_BASE_URL:-http://127.0.0.1:8080}
    HOPRING_CASSANDRA: cassandra1,cassandra2,cassandra3
    HOPRING_CLUSTER_LISTEN: 0.0.0.0:7946
    HOPRING_JOIN: edge1:7946,edge2:7946,edge3:7946
    HOPRING_TRUSTED_PROXIES: 172.29.80.10/32
    HOPRING_KAFKA: ${HOPRING_KAFKA:-}
    HOPRING_CLICKHOUSE: ${HOPRING_CLICKHOUSE:-}

services:
  balancer:
    image: haproxy:3.2-alpine
    restart: unless-stopped
    ports: ["${PUBLISH:-127.0.0.1:8080}:8080"]
    volumes: ["./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    networks: {default: {ipv4_address: 172.29.80.10}}
    depends_on:
      edge1: {condition: service_healthy}
      edge2: {condition: service_healthy}
      edge3: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8080/readyz"]
      interval: 5s

  edge1: {<<: *edge, hostname: edge1}
  edge2: {<<: *edge, hostname: edge2}
  edge3: {<<: *edge, hostname: edge3}

  # Cassandra nodes join one at a time, and know each other by address, so theirs are fixed.
  cassandra1:
    <<: *cassandra
    volumes: ["cassandra1:/var/lib/cassandra"]
    networks: {default: {ipv4_address: 172.29.80.11}}
  cassandra2:
    <<: *cassandra
    volumes: ["cassandra2:/var/lib/cassandra"]
    networks: {default: {ipv4_address: 172.29.80.12}}
    depends_on:
      cassandra1: {condition: service_healthy}
  cassandra3:
    <<: *cassandra
    volumes: ["cassandra3:/var/lib/cassandra"]
    networks: {default: {ipv4_address: 172.29.80.13}}
    depends_on:
      cassandra2: {condition: service_healthy}

  kafka:
    profiles: [clicks]
    image: apache/kafka:4.1.0
    restart: unless-stopped
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9092"]
      interval: 5s
      start_period: 2m
  clickhouse:
    profiles: [clicks]
    image: clickhouse/clickhouse-server:25.8
    restart: unless-stopped
    volumes: ["clickhouse:/var/lib/clickhouse"]
    environment:
      CLICKHOUSE_USER: hopring
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:-}
    healthcheck:
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8123/ping"]
      interval: 5s
      start_period: 2m
  consume:
    profiles: [clicks]
    build: .
    command: [consume]
    restart: unless-stopped
    environment:
      HOPRING_KAFKA: ${HOPRING_KAFKA:-}
      HOPRING_CLICKHOUSE: ${HOPRING_CLICKHOUSE:-}
    depends_on:
      kafka: {condition: service_healthy}
      clickhouse: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8081/readyz"]
      interval: 5s
      start_period: 2m

networks:
  default:
    ipam:
      config: [{subnet: 172.29.80.0/24, ip_range: 172.29.80.128/25, gateway: 172.29.80.1}]

volumes:
  cassandra1:
  cassandra2:
  cassandra3:
  kafka:
  clickhouse:
