-- hopring's tables in Cassandra. The binary embeds this file and applies what a keyspace lacks.
-- To apply it yourself, as "hopring store migrate --columns" does, create the keyspace and run cqlsh:
--
--     CREATE KEYSPACE hopring WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 3};
--     cqlsh -k hopring -f schema.cql
--
-- A migration ends with the INSERT that records its version. Once released it never changes, and
-- each of its statements must be safe to repeat. New ones count under 'additions', which earlier
-- releases pass over, so they may only add tables and indexes. New columns of links count under
-- 'columns', and a keyspace that is in use gets them only when told to, or when a search or a link
-- needs them: while a column spreads, replicas that lack it fail reads, and the first release gives up
-- on those after 70 ms.
--
-- Keep read_repair = 'BLOCKING', without which a read may show what a later one does not. With regions,
-- keep the speculative_retry that hopring sets, or the loss of one region can stall the others.

CREATE TABLE IF NOT EXISTS migrations (
    component text,
    version int,
    PRIMARY KEY (component, version)
);

-- Only long_url carries a TTL, so a row outlives its expiry and its code is never given out again.
-- Nothing is set to null, because a null can come back after gc_grace_seconds. A link that never
-- expires has the first day of year 1 as its expires_at. Cassandra refuses a TTL past January 2038, so
-- a later expiry is enforced by hopring alone, and keeps its destination.
CREATE TABLE IF NOT EXISTS links (
    namespace text,
    code text,
    owner text,
    long_url text,
    created_at timestamp,
    updated_at timestamp,
    expires_at timestamp,
    disabled boolean,
    deleted boolean,
    alias boolean,
    redirect_status int,
    title text,
    tags frozen<list<text>>,
    forward_query boolean,
    requires frozen<list<text>>,
    imported_clicks bigint,
    version bigint,
    create_nonce bigint,
    edit_nonce bigint,
    PRIMARY KEY ((namespace, code))
) WITH compaction = {'class': 'LeveledCompactionStrategy'} AND read_repair = 'BLOCKING';

-- Sorted sets of keys that name links: newest first, or aliases by code. Each list is a trie whose
-- nodes are partitions. A key one byte longer than its node points to the child of that name.
CREATE TABLE IF NOT EXISTS lists (
    list blob,
    node blob,
    key blob,
    PRIMARY KEY ((list, node), key)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- The gapless log from which nodes learn of each other's writes.
CREATE TABLE IF NOT EXISTS journal (
    region text,
    page bigint,
    seq bigint,
    nonce bigint,
    data blob,
    PRIMARY KEY ((region, page), seq)
) WITH compaction = {'class': 'LeveledCompactionStrategy'} AND read_repair = 'BLOCKING';

-- Summaries of the journal, which shorten a node's start. The last whole one counts.
CREATE TABLE IF NOT EXISTS checkpoints (
    component text,
    region text,
    id text,
    parts int,
    whole boolean,
    PRIMARY KEY ((component, region), id)
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

CREATE TABLE IF NOT EXISTS checkpoint_parts (
    id text,
    part int,
    data blob,
    PRIMARY KEY ((id, part))
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- Who holds each block of 1,024 generated ids.
CREATE TABLE IF NOT EXISTS blocks (
    block bigint PRIMARY KEY,
    named boolean,
    nonce bigint
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- One row, with the secret that turns ids into codes.
CREATE TABLE IF NOT EXISTS identity (
    component text PRIMARY KEY,
    id text,
    secret blob
);

CREATE TABLE IF NOT EXISTS api_keys (
    id text PRIMARY KEY,
    name text,
    role text,
    owner text,
    hash blob,
    created_at timestamp,
    revoked boolean
) WITH compaction = {'class': 'LeveledCompactionStrategy'};

-- Click statistics as immutable sorted runs, and one row that names the runs in force. A deleted
-- run that comes back is never read, hence the short gc_grace_seconds.
CREATE TABLE IF NOT EXISTS clicks (
    run text,
    last blob,
    data blob,
    version bigint,
    PRIMARY KEY (run, last)
) WITH compaction = {'class': 'LeveledCompactionStrategy'} AND gc_grace_seconds = 10800;

INSERT INTO migrations (component, version) VALUES ('hopring', 1);

-- The features that this installation has used. A final one also sets 'hopring' to version 2, which
-- tells each release to refuse the keyspace unless it has every final feature.
CREATE TABLE IF NOT EXISTS features (
    component text,
    name text,
    final boolean,
    PRIMARY KEY (component, name)
);

INSERT INTO migrations (component, version) VALUES ('additions', 1);

-- Domains, their files and their certificates. The shard is the name's xxhash modulo 16.
CREATE TABLE IF NOT EXISTS documents (
    kind text,
    shard int,
    name text,
    version bigint,
    nonce bigint,
    data blob,
    PRIMARY KEY ((kind, shard), name)
) WITH compaction = {'class': 'LeveledCompactionStrategy'} AND read_repair = 'BLOCKING';

INSERT INTO migrations (component, version) VALUES ('additions', 2);

-- What a link decides by. choices is JSON, and has the TTL of long_url. The clicks under a limit are
-- counted in documents, with a kind for each link.
ALTER TABLE links ADD IF NOT EXISTS (
    choices text,
    starts_at timestamp,
    max_clicks bigint,
    spent_clicks bigint,
    fallback_url text,
    password_hash text,
    forward_path boolean
);

INSERT INTO migrations (component, version) VALUES ('columns', 1);

-- Rows that age out by their TTL: links' earlier versions, the log of changes and idempotency keys.
-- An item that is kept for ever has the first day of year 1 as its kept_until.
CREATE TABLE IF NOT EXISTS archive (
    name text,
    key blob,
    data blob,
    kept_until timestamp,
    PRIMARY KEY (name, key)
) WITH CLUSTERING ORDER BY (key DESC) AND compaction = {'class': 'LeveledCompactionStrategy'} AND read_repair = 'BLOCKING';

INSERT INTO migrations (component, version) VALUES ('additions', 3);

-- The search index: its blocks' entries and summaries, the list of blocks, and its state.
-- fading has the TTL of its link's long_url.
CREATE TABLE IF NOT EXISTS search (
    kind text,
    id bigint,
    n bigint,
    data blob,
    fading blob,
    PRIMARY KEY ((kind, id), n)
) WITH CLUSTERING ORDER BY (n DESC) AND compaction = {'class': 'LeveledCompactionStrategy'};

INSERT INTO migrations (component, version) VALUES ('additions', 4);

-- search_entry says which entry of the search index is a link's. updated_by has the version that its
-- author wrote, the key's id and its name, each on a line.
ALTER TABLE links ADD IF NOT EXISTS (
    search_entry blob,
    updated_by text,
    locked boolean
);

INSERT INTO migrations (component, version) VALUES ('columns', 2);
