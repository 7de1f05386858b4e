-- How many of a campaign's links were made with a destination of each length in a text message.
CREATE TABLE campaign_lengths (
    campaign_id BIGINT NOT NULL,
    characters BIGINT NOT NULL,
    links BIGINT NOT NULL,
    PRIMARY KEY (campaign_id, characters)
) {clustered};

-- How many waited how long for a person's first click. Written under the clicks lock.
CREATE TABLE campaign_waits (
    campaign_id BIGINT NOT NULL,
    seconds BIGINT NOT NULL,
    links BIGINT NOT NULL,
    PRIMARY KEY (campaign_id, seconds)
) {clustered};

-- An uploaded list of recipients.
CREATE TABLE sheets (
    id {id},
    campaign_id BIGINT NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    member_id BIGINT NOT NULL,
    is_rate_limited BOOLEAN NOT NULL,
    file_name TEXT NOT NULL,
    -- Of the file and the recipe, so that the same upload again is the same sheet. Set once it is read whole.
    hash {bytes},
    recipe TEXT NOT NULL,
    domain_id BIGINT NOT NULL,
    -- JSON, as `errors` is.
    columns TEXT NOT NULL,
    reference BIGINT NOT NULL,
    state TEXT NOT NULL,
    note TEXT,
    row_count BIGINT NOT NULL,
    rows_done BIGINT NOT NULL,
    rows_rejected BIGINT NOT NULL,
    errors TEXT NOT NULL,
    -- A row that equals one behind a link up to this id gets that link again.
    earlier_link_id BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (campaign_id, hash)
);

-- A sheet's rows, some thousands at a time, and what became of them. Both are postcard.
-- Those of a deleted sheet are removed in steps.
CREATE TABLE sheet_parts (
    sheet_id BIGINT NOT NULL,
    -- How many rows come before these.
    start BIGINT NOT NULL,
    cells {bytes} NOT NULL,
    PRIMARY KEY (sheet_id, start)
);

CREATE TABLE sheet_results (
    sheet_id BIGINT NOT NULL,
    start BIGINT NOT NULL,
    results {bytes} NOT NULL,
    PRIMARY KEY (sheet_id, start)
);

CREATE TABLE webhooks (
    id {id},
    workspace_id BIGINT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    url TEXT NOT NULL,
    -- Separated by spaces.
    events TEXT NOT NULL,
    secret TEXT NOT NULL,
    is_enabled BOOLEAN NOT NULL,
    -- A worker is sending to it, or it is resting after a failure.
    held_until BIGINT NOT NULL,
    failing_since BIGINT,
    dropped BIGINT NOT NULL
);
CREATE INDEX webhooks_by_workspace ON webhooks (workspace_id);

-- Written in the transaction of its event. Those of a deleted webhook are removed in steps.
CREATE TABLE deliveries (
    id {id},
    webhook_id BIGINT NOT NULL,
    message_id TEXT NOT NULL,
    event TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    is_delivered BOOLEAN NOT NULL,
    due_at BIGINT,
    result TEXT,
    bytes BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX deliveries_by_webhook ON deliveries (webhook_id, id);
CREATE INDEX due_deliveries ON deliveries (webhook_id, due_at, id) WHERE due_at IS NOT NULL;
