CREATE TABLE policy (
    id {key},
    -- JSON: what admins have set in the console.
    choices TEXT NOT NULL,
    changed_at BIGINT NOT NULL,
    -- How far the round of Safe Browsing checks has got, and when it began.
    round_link_id BIGINT NOT NULL,
    round_began_at BIGINT NOT NULL
);
INSERT INTO policy VALUES (1, '{}', 0, 0, 0);

-- The last good copy of each file or URL in HOPLINE_BLOCKLISTS.
CREATE TABLE blocklists (
    -- A hash of the source, which may hold a key.
    id {key},
    label TEXT NOT NULL,
    -- A hash of the entries.
    version BIGINT NOT NULL,
    entry_count BIGINT NOT NULL,
    read_at BIGINT,
    tried_at BIGINT NOT NULL,
    problem TEXT,
    -- Eight bytes for each, as service/src/screening/list.rs hashes them.
    entries {bytes} NOT NULL
);

CREATE TABLE blocks (
    link_id {key},
    -- list, google, admin, or overruled: an admin lets it be, while its destinations stay the same.
    kind TEXT NOT NULL,
    reason TEXT NOT NULL,
    -- A hash of them.
    destinations BIGINT NOT NULL
);

-- Written while a Safe Browsing key is set, until a job has asked about them.
CREATE TABLE unchecked_links (
    link_id {key}
);

-- By code, so that deleting a link and making it anew sheds none.
CREATE TABLE reports (
    id {id},
    domain_id BIGINT NOT NULL,
    fold {name} NOT NULL,
    code {name} NOT NULL,
    at BIGINT NOT NULL,
    reason TEXT NOT NULL,
    details TEXT
);
CREATE INDEX reports_by_code ON reports (domain_id, fold, code);

-- For thirty days, where a stranger's link came from, as a keyed hash of the address.
CREATE TABLE link_sources (
    link_id {key},
    source {name} NOT NULL,
    host TEXT NOT NULL,
    at BIGINT NOT NULL
);
CREATE INDEX link_sources_by_source ON link_sources (source, link_id);
CREATE INDEX link_sources_by_time ON link_sources (at);

CREATE TABLE audit_log (
    id {id},
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL
);
