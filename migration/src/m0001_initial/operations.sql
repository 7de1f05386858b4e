-- One row for each scheduled job. Whoever moves its due time on runs it.
CREATE TABLE jobs (
    name {name} PRIMARY KEY,
    due_at BIGINT NOT NULL,
    -- Renewed while it runs, so that another worker takes over only from a dead one.
    held_until BIGINT NOT NULL,
    runs BIGINT NOT NULL,
    finished_at BIGINT,
    -- How many things the last run dealt with.
    handled BIGINT,
    failed_at BIGINT,
    failure TEXT
);

-- What each running process last said of itself. One that dropped clicks stays after it has gone.
CREATE TABLE processes (
    id {name} PRIMARY KEY,
    role TEXT NOT NULL,
    label TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    is_running BOOLEAN NOT NULL,
    journal_bytes BIGINT NOT NULL,
    dropped_clicks BIGINT NOT NULL,
    -- Set if an untrusted peer has lately sent it forwarding headers: to its address if that is private.
    stray_proxy TEXT
);
