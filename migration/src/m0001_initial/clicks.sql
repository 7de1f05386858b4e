CREATE TABLE referrers (
    id {id},
    host {name} NOT NULL UNIQUE
);

CREATE TABLE agents (
    id {id},
    user_agent {name} NOT NULL UNIQUE,
    is_bot BOOLEAN NOT NULL
);

CREATE TABLE clicks (
    id {row},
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
CREATE INDEX clicks_by_link ON clicks (link_id, at);

-- For people who query by hand.
CREATE VIEW click_log AS
SELECT {time of clicks.at} AS time, links.code, clicks.country, referrers.host AS referrer, agents.user_agent,
       clicks.is_bot, clicks.is_qr, clicks.is_unique, clicks.destination
FROM clicks
JOIN links ON links.id = clicks.link_id
JOIN agents ON agents.id = clicks.agent_id
LEFT JOIN referrers ON referrers.id = clicks.referrer_id;

-- Apart from links, so that counting rewrites narrow rows. Made at a link's first click.
CREATE TABLE link_totals (
    link_id {key},
    workspace_id BIGINT NOT NULL,
    clicks BIGINT NOT NULL,
    humans BIGINT NOT NULL,
    bots BIGINT NOT NULL,
    uniques BIGINT NOT NULL
);
CREATE INDEX link_totals_by_clicks ON link_totals (workspace_id, clicks, link_id);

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
