-- Moments are milliseconds since the Unix epoch.

-- +goose Up

-- How far each job has come. Rewritten often, so it holds little.
CREATE TABLE jobs (
    id       INTEGER PRIMARY KEY,
    name     TEXT,
    state    TEXT NOT NULL,
    finished INTEGER,
    status   TEXT NOT NULL, -- JSON
    plan     TEXT           -- JSON: what is booked for its waiting tasks
) STRICT;
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_by_name ON jobs (name, state) WHERE name IS NOT NULL;
CREATE INDEX jobs_by_finish ON jobs (finished) WHERE finished IS NOT NULL;

-- The steps of each unfinished job that has several. Its status and plan then leave out what is here.
CREATE TABLE steps (
    job      INTEGER NOT NULL,
    step     INTEGER NOT NULL,
    progress TEXT NOT NULL, -- JSON
    segments TEXT NOT NULL, -- JSON: what is booked for its waiting tasks
    PRIMARY KEY (job, step)
) STRICT, WITHOUT ROWID;

-- What each job asks for and, if it came with an idempotency key, what its submitter was told.
CREATE TABLE specs (
    job         INTEGER PRIMARY KEY,
    spec        TEXT NOT NULL, -- JSON
    environment BLOB,          -- environments.hash; that row may be gone once the job has finished
    key         TEXT,
    request     BLOB,          -- a digest, to tell a retry from another request with the same key
    answer      TEXT           -- JSON
) STRICT;
CREATE UNIQUE INDEX specs_by_key ON specs (key) WHERE key IS NOT NULL;

CREATE TABLE environments (
    hash      BLOB PRIMARY KEY, -- SHA-256 of variables
    variables BLOB NOT NULL     -- each NAME=VALUE, followed by a zero byte
) STRICT;

-- Live grants only.
CREATE TABLE grants (
    id    INTEGER PRIMARY KEY,
    job   INTEGER NOT NULL,
    hosts TEXT NOT NULL, -- JSON: names, by rank
    terms TEXT NOT NULL  -- JSON
) STRICT;

CREATE TABLE attempts (
    sequence INTEGER PRIMARY KEY, -- the order in which they ended
    job      INTEGER NOT NULL,
    step     INTEGER NOT NULL,
    task     INTEGER NOT NULL,
    attempt  INTEGER NOT NULL,
    retried  INTEGER NOT NULL,
    hosts    TEXT NOT NULL, -- JSON: names, by rank
    outcome  TEXT NOT NULL,
    result   TEXT NOT NULL  -- JSON
) STRICT;
CREATE INDEX attempts_by_job ON attempts (job);
CREATE INDEX attempts_by_task ON attempts (job, task);

-- What an operator has said about a host. It applies again if the host leaves the site and comes back.
CREATE TABLE hosts (
    name    TEXT PRIMARY KEY,
    service TEXT NOT NULL -- JSON
) STRICT;

-- The ledger: every machine that was ever asked for.
CREATE TABLE machines (
    id        INTEGER PRIMARY KEY,
    name      TEXT NOT NULL,
    job       INTEGER NOT NULL,
    pretended INTEGER NOT NULL, -- 1 if it was rented in a rehearsal
    bill      INTEGER,          -- in millionths of a dollar, once it is gone
    status    TEXT NOT NULL     -- JSON
) STRICT;
CREATE INDEX machines_by_job ON machines (job, pretended, bill);
CREATE INDEX machines_not_gone ON machines (job) WHERE bill IS NULL;

-- What has been learned of how fast each profile runs.
CREATE TABLE paces (
    profile TEXT NOT NULL,
    type    TEXT NOT NULL, -- empty for all types together
    pace    TEXT NOT NULL, -- JSON
    PRIMARY KEY (profile, type)
) STRICT;

-- What launches and reclaims have lately shown of each spot market whose availability is not published.
CREATE TABLE sightings (
    pool   TEXT NOT NULL,
    type   TEXT NOT NULL,
    zone   TEXT NOT NULL,
    number INTEGER NOT NULL, -- in its market, from 1
    at     INTEGER NOT NULL,
    up     INTEGER NOT NULL,
    price  INTEGER NOT NULL, -- in millionths of a dollar an hour
    PRIMARY KEY (pool, type, zone, number)
) STRICT, WITHOUT ROWID;

-- One row.
CREATE TABLE counters (
    last_job     INTEGER NOT NULL,
    last_grant   INTEGER NOT NULL,
    last_machine INTEGER NOT NULL
) STRICT;
INSERT INTO counters VALUES (0, 0, 0);
