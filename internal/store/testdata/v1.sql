-- A store in the first format. Never edit it: users have stores like this one.
BEGIN TRANSACTION;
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
INSERT INTO "attempts" VALUES(1,2,1,3,1,1,'["b","c"]','failed','{"outcome":"failed","exit_code":3,"detail":"oops","span":{"start":100,"end":200},"cpu_time":8,"peak_memory":9}');
INSERT INTO "attempts" VALUES(2,2,0,4,1,0,'["sky/7","sky/6"]','lost','{"outcome":"lost","exit_code":-1,"span":{"start":100,"end":200}}');
CREATE TABLE counters (
    last_job     INTEGER NOT NULL,
    last_grant   INTEGER NOT NULL,
    last_machine INTEGER NOT NULL
) STRICT;
INSERT INTO "counters" VALUES(2,5,8);
CREATE TABLE environments (
    hash      BLOB PRIMARY KEY, -- SHA-256 of variables
    variables BLOB NOT NULL     -- each NAME=VALUE, followed by a zero byte
) STRICT;
INSERT INTO "environments" VALUES(X'8E46C165ED639B1740D88E4ED8198B17C6282BDAD30431E65417E7A820DF4DA5',X'413D3100423DFF0A00');
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2027-01-02 19:31:50');
INSERT INTO "goose_db_version" VALUES(2,1,1,'2027-01-02 19:31:50');
CREATE TABLE grants (
    id    INTEGER PRIMARY KEY,
    job   INTEGER NOT NULL,
    hosts TEXT NOT NULL, -- JSON: names, by rank
    terms TEXT NOT NULL  -- JSON
) STRICT;
INSERT INTO "grants" VALUES(4,2,'["a","c"]','{"job":2,"step":1,"tasks":[{"index":5,"attempt":1}],"gpus":[[0],[3]],"size":{"cpus":1500,"memory":1073741824,"gpus":1},"span":{"start":100,"end":200},"start_by":150,"began":110}');
INSERT INTO "grants" VALUES(5,2,'["sky/7"]','{"job":2,"tasks":[{"index":7,"attempt":1}],"machines":[7],"speed":800000,"gpus":[[0]],"size":{"cpus":1500,"memory":1073741824,"gpus":1},"span":{"start":100,"end":200},"start_by":150,"curfew":200,"exposed":true,"saved":20,"since":130,"saves":2}');
CREATE TABLE hosts (
    name    TEXT PRIMARY KEY,
    service TEXT NOT NULL -- JSON
) STRICT;
INSERT INTO "hosts" VALUES('b','{"drained":true,"maintenance":[{"start":100,"end":200}],"reason":"fan"}');
CREATE TABLE jobs (
    id       INTEGER PRIMARY KEY,
    name     TEXT,
    state    TEXT NOT NULL,
    finished INTEGER,
    status   TEXT NOT NULL, -- JSON
    plan     TEXT           -- JSON: what is booked for its waiting tasks
) STRICT;
INSERT INTO "jobs" VALUES(2,'train','running',NULL,'{"state":"running","submitted":5,"finished":6,"done_by":9000,"risk":"late","reason":"why","stopping":true,"progress":[{"drawn":6,"again":[{"index":3,"attempt":2,"retried":1}],"running":1,"done":1,"failed":1,"cancelled":1,"proved":true,"save":3,"restore":4}],"fleet":{"rides":true,"whole":50,"aim":8000,"spent":100,"took":70,"expected":60,"finish":7000,"cost":5}}','{"segments":[{"step":1,"place":[{"group":"a","nodes":2}],"span":{"start":100,"end":200},"width":2,"rounds":3},{"place":[{"rental":1,"nodes":1}],"span":{"start":100,"end":200},"width":1,"rounds":1}],"rentals":[{"number":1,"pool":"sky","type":"big","zone":"north","span":{"start":100,"end":200},"ready":120,"machine":7}]}');
CREATE TABLE machines (
    id        INTEGER PRIMARY KEY,
    name      TEXT NOT NULL,
    job       INTEGER NOT NULL,
    pretended INTEGER NOT NULL, -- 1 if it was rented in a rehearsal
    bill      INTEGER,          -- in millionths of a dollar, once it is gone
    status    TEXT NOT NULL     -- JSON
) STRICT;
INSERT INTO "machines" VALUES(6,'sky/6',2,0,100,'{"job":2,"rental":3,"pool":"sky","type":"big","size":{"cpus":1500,"memory":1073741824,"gpus":1},"tariff":{"hourly":3600000,"unit":10,"minimum":20},"state":"gone","ordered":90,"funded":500,"billed":true,"life":{"start":100,"end":200},"ready":120,"ending":"died","detail":"fire"}');
INSERT INTO "machines" VALUES(7,'sky/7',2,0,NULL,'{"job":2,"rental":1,"pool":"sky","type":"big","size":{"cpus":1500,"memory":1073741824,"gpus":1},"tariff":{"hourly":3600000,"unit":10,"minimum":20},"zone":"north","bid":3000000,"reading":{"life":20,"amount":20},"doom":900,"told":400,"orders":2,"state":"up","ordered":90,"funded":500,"billed":true,"life":{"start":100,"end":0},"ready":120}');
CREATE TABLE paces (
    profile TEXT NOT NULL,
    type    TEXT NOT NULL, -- empty for all types together
    pace    TEXT NOT NULL, -- JSON
    PRIMARY KEY (profile, type)
) STRICT;
INSERT INTO "paces" VALUES('cpu','big','{"tasks":2,"took":70,"expected":60}');
CREATE TABLE steps (
    job      INTEGER NOT NULL,
    step     INTEGER NOT NULL,
    progress TEXT NOT NULL, -- JSON
    segments TEXT NOT NULL, -- JSON: what is booked for its waiting tasks
    PRIMARY KEY (job, step)
) STRICT, WITHOUT ROWID;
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
INSERT INTO "sightings" VALUES('sky','big','north',1,100,1,900);
INSERT INTO "sightings" VALUES('sky','big','north',2,100,0,0);
CREATE TABLE specs (
    job         INTEGER PRIMARY KEY,
    spec        TEXT NOT NULL, -- JSON
    environment BLOB,          -- environments.hash; that row may be gone once the job has finished
    key         TEXT,
    request     BLOB,          -- a digest, to tell a retry from another request with the same key
    answer      TEXT           -- JSON
) STRICT;
INSERT INTO "specs" VALUES(2,'{"name":"train","kind":"deadline","start":10,"deadline":9000,"budget":7,"after":[1],"steps":[{"name":"first","command":["ls","","\ufffdt\ufffd"],"array":{"runs":[{"first":1,"count":9,"stride":2}],"throttle":3},"after":[0],"pool":"lab","nodes":2,"need":{"cpus":1500,"memory":1073741824,"gpus":1},"gpu_type":"V100","limit":60,"estimate":30,"grace":5,"retries":2,"profile":"cpu","interrupt":"restart"}],"goal":"soonest","arch":"arm64","burstable":true,"max_price":6,"dir":"/caf\ufffd","exact":{"dir":"L2NhZuk=","commands":[["bHM=","","6XTp"]]}}',X'8E46C165ED639B1740D88E4ED8198B17C6282BDAD30431E65417E7A820DF4DA5','key',X'646967657374','"yes"');
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_by_name ON jobs (name, state) WHERE name IS NOT NULL;
CREATE INDEX jobs_by_finish ON jobs (finished) WHERE finished IS NOT NULL;
CREATE UNIQUE INDEX specs_by_key ON specs (key) WHERE key IS NOT NULL;
CREATE INDEX attempts_by_job ON attempts (job);
CREATE INDEX attempts_by_task ON attempts (job, task);
CREATE INDEX machines_by_job ON machines (job, pretended, bill);
CREATE INDEX machines_not_gone ON machines (job) WHERE bill IS NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('goose_db_version',2);
COMMIT;
