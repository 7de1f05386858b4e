-- The tables that grow with links have no foreign keys: their rows are written in bulk,
-- under the feed's lock, and removed in chunks.

CREATE TABLE feed_head (
    id {key},
    position BIGINT NOT NULL,
    last_link_id BIGINT NOT NULL,
    -- Links up to this id are in link_search.
    searchable_through BIGINT NOT NULL
);
INSERT INTO feed_head VALUES (1, 0, 0, 0);

-- One row for each committed change, without gaps and in commit order.
CREATE TABLE feed (
    position {key},
    at BIGINT NOT NULL,
    has_new_codes BOOLEAN NOT NULL,
    -- JSON: what cached copies this change outdates.
    outdated TEXT
);

-- A row outlives its removal, so that the host never falls to the base URL's links or pages.
CREATE TABLE domains (
    id {id},
    workspace_id BIGINT NOT NULL,
    host {name} NOT NULL,
    -- pending, verified, removed, or returning: pending again after its removal.
    state TEXT NOT NULL,
    token TEXT NOT NULL,
    -- JSON.
    options TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (workspace_id, host)
);
CREATE UNIQUE INDEX verified_domains ON domains (host) WHERE state = 'verified';

-- How many compact codes each domain has given out.
CREATE TABLE code_counters (
    domain_id {key},
    used BIGINT NOT NULL
);

-- One row for each host that was asked for by HTTPS, and one for each ACME account, named by its directory.
CREATE TABLE certificates (
    host {name} PRIMARY KEY,
    -- PEM: the key, then the chain. For the account, JSON.
    secret TEXT,
    expires_at BIGINT,
    -- When to order next. Whoever moves it on makes the order.
    order_at BIGINT NOT NULL,
    -- What the authority is about to ask for over HTTP.
    challenge TEXT,
    problem TEXT
);

CREATE TABLE campaigns (
    id {id},
    workspace_id BIGINT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name {name} NOT NULL,
    domain_id BIGINT NOT NULL DEFAULT 0,
    -- JSON: the template and UTM values for links to come.
    recipe TEXT NOT NULL DEFAULT '{}',
    -- The placeholders whose values all its links have kept, one on each line. NULL before its first link.
    kept TEXT,
    -- A recipe that stands for every link written before that feed position, so that one row repoints them all.
    repoint TEXT,
    repointed_at BIGINT NOT NULL DEFAULT 0,
    expires_at BIGINT,
    -- As for a link. Cleared once its links are purged.
    grace_from BIGINT,
    is_paused BOOLEAN NOT NULL DEFAULT false,
    links BIGINT NOT NULL DEFAULT 0,
    -- After a repoint, its links past this id are still indexed and checked by their old destinations.
    revisited_through BIGINT,
    UNIQUE (workspace_id, name)
);
CREATE INDEX campaigns_to_revisit ON campaigns (id) WHERE revisited_through IS NOT NULL;

CREATE TABLE links (
    id {key},
    -- 0 for a link that nobody can manage, made by an anonymous API call.
    workspace_id BIGINT NOT NULL,
    -- 0 for the base URL's host. Not NULL, which a unique index would let repeat.
    domain_id BIGINT NOT NULL,
    -- The one of its codes that is shown.
    code {name} NOT NULL,
    is_custom BOOLEAN NOT NULL,
    destination TEXT NOT NULL,
    title TEXT,
    reference TEXT,
    campaign_id BIGINT,
    -- The values that filled its campaign's template, form-encoded, to fill another with.
    fields TEXT,
    -- The feed position at which it was last written.
    written_at BIGINT NOT NULL,
    forward_query BOOLEAN NOT NULL,
    -- JSON: rules, split, start, limit, password hash and the like. NULL for a plain link.
    behaviour TEXT,
    -- Which list it is on: 0 the main one, 1 the archive, 2 only its campaign's, 3 none since it was purged.
    shelf BIGINT NOT NULL,
    expires_at BIGINT,
    -- The expiry came from a default; nobody asked for it.
    has_default_expiry BOOLEAN NOT NULL,
    -- Where the grace before its purge starts: its expiry or, if later, when Hopline was told of that.
    grace_from BIGINT,
    -- A hash of the destination and settings or, if negative, of the row that it came from. NULL if it is never reused.
    fingerprint BIGINT,
    created_by BIGINT,
    created_at BIGINT NOT NULL
);
CREATE INDEX links_by_workspace ON links (workspace_id, shelf, id);
CREATE INDEX links_to_purge ON links (grace_from) WHERE grace_from IS NOT NULL;
CREATE INDEX links_by_fingerprint ON links (fingerprint, id) WHERE fingerprint IS NOT NULL;
CREATE INDEX links_by_domain ON links (domain_id, id) WHERE domain_id > 0;
CREATE INDEX links_by_campaign ON links (campaign_id, id) WHERE campaign_id IS NOT NULL;

-- How many links each workspace has, without the purged ones.
CREATE TABLE link_counts (
    workspace_id {key},
    links BIGINT NOT NULL,
    -- Some were imported, so their ids may not be in the order of their creation.
    has_backdated BOOLEAN NOT NULL DEFAULT false
);

CREATE TABLE codes (
    domain_id BIGINT NOT NULL,
    -- The code without case or trailing punctuation. One range read finds every near miss.
    fold {name} NOT NULL,
    code {name} NOT NULL,
    -- Outlives the workspace, so that a code never passes to a stranger.
    workspace_id BIGINT NOT NULL,
    -- NULL for a tombstone.
    link_id BIGINT,
    is_custom BOOLEAN NOT NULL,
    -- The paths below it are its workspace's too. A tombstone keeps them.
    forwards_path BOOLEAN NOT NULL,
    PRIMARY KEY (domain_id, fold, code)
) {clustered};

-- A link's codes other than the one shown.
CREATE TABLE aliases (
    link_id BIGINT NOT NULL,
    code {name} NOT NULL,
    PRIMARY KEY (link_id, code)
) {clustered};

-- How much of its click limit a link has spent. Written before each redirect.
CREATE TABLE link_uses (
    link_id {key},
    used BIGINT NOT NULL
);

CREATE TABLE tags (
    id {id},
    workspace_id BIGINT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name {name} NOT NULL,
    links BIGINT NOT NULL DEFAULT 0,
    UNIQUE (workspace_id, name)
);

CREATE TABLE link_tags (
    link_id BIGINT NOT NULL,
    tag_id BIGINT NOT NULL,
    PRIMARY KEY (link_id, tag_id)
) {clustered};
CREATE INDEX link_tags_by_tag ON link_tags (tag_id, link_id);

-- The answer to each create that came with an Idempotency-Key.
CREATE TABLE receipts (
    subject {name} NOT NULL,
    key {name} NOT NULL,
    at BIGINT NOT NULL,
    request_hash {bytes} NOT NULL,
    answer TEXT NOT NULL,
    PRIMARY KEY (subject, key)
);
CREATE INDEX receipts_by_time ON receipts (at);

CREATE TABLE link_history (
    id {id},
    link_id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    user_id BIGINT NOT NULL,
    is_by_key BOOLEAN NOT NULL,
    -- JSON: each field's old and new value.
    changes TEXT NOT NULL
);
CREATE INDEX link_history_by_link ON link_history (link_id, id);

-- Deleted workspaces whose links are still to be removed.
CREATE TABLE discarded_workspaces (
    id {key},
    at BIGINT NOT NULL
);

CREATE TABLE discarded_campaigns (
    id {key}
);
