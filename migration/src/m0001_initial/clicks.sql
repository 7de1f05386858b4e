-- Whoever writes clicks or rollups first updates this row, and so holds its lock.
CREATE TABLE click_head (
    id {key},
    last_click_id BIGINT NOT NULL,
    last_rollup_id BIGINT NOT NULL
);
INSERT INTO click_head VALUES (1, 0, 0);

CREATE TABLE referrers (
    id {id},
    host {name} NOT NULL UNIQUE
);

CREATE TABLE platforms (
    id {id},
    device {name} NOT NULL,
    browser {name} NOT NULL,
    os {name} NOT NULL,
    UNIQUE (device, browser, os)
);

CREATE TABLE agents (
    id {id},
    user_agent {name} NOT NULL UNIQUE,
    platform_id BIGINT NOT NULL,
    is_bot BOOLEAN NOT NULL
);

-- Hopline finds clicks through the rollups, so this table needs no index but its key.
CREATE TABLE clicks (
    id {key},
    link_id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    referrer_id BIGINT,
    agent_id BIGINT NOT NULL,
    -- Which of the link's destinations was chosen. 0 is its main one.
    destination SMALLINT NOT NULL,
    is_bot BOOLEAN NOT NULL,
    is_qr BOOLEAN NOT NULL,
    is_unique BOOLEAN NOT NULL,
    country TEXT
);

-- For people who query by hand.
CREATE VIEW click_log AS
SELECT {time of clicks.at} AS time, links.code, clicks.country, referrers.host AS referrer, platforms.device,
       platforms.browser, platforms.os, agents.user_agent, clicks.is_bot, clicks.is_qr, clicks.is_unique,
       clicks.destination
FROM clicks
JOIN links ON links.id = clicks.link_id
JOIN agents ON agents.id = clicks.agent_id
JOIN platforms ON platforms.id = agents.platform_id
LEFT JOIN referrers ON referrers.id = clicks.referrer_id;

-- Apart from links, so that counting rewrites narrow rows. Made at a link's first click.
CREATE TABLE link_totals (
    link_id {key},
    workspace_id BIGINT NOT NULL,
    clicks BIGINT NOT NULL,
    human_clicks BIGINT NOT NULL,
    -- A person's.
    first_click_at BIGINT,
    -- The part of `clicks` that an import gave as a bare number.
    imported_clicks BIGINT NOT NULL DEFAULT 0,
    -- The part that it gave as single clicks, with the times of the first and the last.
    history_clicks BIGINT NOT NULL DEFAULT 0,
    history_from BIGINT,
    history_to BIGINT
);
CREATE INDEX link_totals_by_clicks ON link_totals (workspace_id, clicks, link_id);

-- The sums of link_totals for a workspace, and for each of its domains, campaigns and tags. Made at the first click.
CREATE TABLE link_groups (
    workspace_id BIGINT NOT NULL,
    -- workspace, domain, campaign or tag, and that one's id.
    kind {name} NOT NULL,
    key BIGINT NOT NULL,
    clicks BIGINT NOT NULL,
    human_clicks BIGINT NOT NULL,
    imported_clicks BIGINT NOT NULL,
    -- The scope of the rollups that hold a copy of its clicks, if it has one.
    copy BIGINT,
    -- That copy still lacks older clicks.
    is_unfinished BOOLEAN NOT NULL DEFAULT false,
    PRIMARY KEY (workspace_id, kind, key)
) {clustered};
CREATE INDEX link_groups_by_copy ON link_groups (copy) WHERE copy IS NOT NULL;

-- Some of one workspace's clicks of one UTC day. service/src/rollups describes the packed columns.
CREATE TABLE rollups (
    id {key},
    -- The workspace's id or, in a group's copy, a random negative number.
    scope BIGINT NOT NULL,
    day BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    cells BIGINT NOT NULL,
    -- It may still be merged with others of its day.
    is_open BOOLEAN NOT NULL,
    -- False once its single clicks have been deleted.
    has_detail BOOLEAN NOT NULL,
    contents {bytes} NOT NULL,
    -- Empty for a few cells, here and below.
    summary {bytes} NOT NULL
);
CREATE INDEX rollups_by_day ON rollups (scope, day);
CREATE INDEX rollups_by_age ON rollups (scope, id);
CREATE INDEX open_rollups ON rollups (day, scope) WHERE is_open;
CREATE INDEX detailed_rollups ON rollups (day) WHERE has_detail;

-- A rollup's cells for a run of links. The id is the rollup's times 4096, plus the piece's number.
CREATE TABLE rollup_pieces (
    id {key},
    summary {bytes} NOT NULL,
    cells {bytes} NOT NULL
);

-- A rollup's summary for the clicks of one country, referrer, platform or quarter hour.
CREATE TABLE rollup_facets (
    rollup_id BIGINT NOT NULL,
    axis BIGINT NOT NULL,
    key BIGINT NOT NULL,
    summary {bytes} NOT NULL,
    PRIMARY KEY (rollup_id, axis, key)
);

-- A link's clicks up to an id, which are still to be removed from the rollups of a scope.
CREATE TABLE discarded_clicks (
    scope BIGINT NOT NULL,
    link_id BIGINT NOT NULL,
    through BIGINT NOT NULL,
    PRIMARY KEY (scope, link_id)
) {clustered};

-- Who was already seen on a link that day, as a salted hash of link, address and user agent.
CREATE TABLE visitors (
    day BIGINT NOT NULL,
    hash BIGINT NOT NULL,
    PRIMARY KEY (day, hash)
) {clustered};

CREATE TABLE salts (
    day {key},
    secret {bytes} NOT NULL
);

-- How far each run of each node's journal is stored. Offering a segment again changes nothing.
CREATE TABLE journals (
    run {name} PRIMARY KEY,
    stored_through BIGINT NOT NULL
) {clustered};

-- Secret addresses of read-only stats pages: for a link, a tag, a campaign, or with none the workspace.
CREATE TABLE shares (
    id {id},
    token {name} NOT NULL UNIQUE,
    workspace_id BIGINT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    link_id BIGINT REFERENCES links ON DELETE CASCADE,
    tag_id BIGINT REFERENCES tags ON DELETE CASCADE,
    campaign_id BIGINT REFERENCES campaigns ON DELETE CASCADE,
    created_at BIGINT NOT NULL
);
CREATE INDEX shares_by_workspace ON shares (workspace_id);
CREATE INDEX shares_by_link ON shares (link_id);
