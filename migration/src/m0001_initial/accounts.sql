-- Every time is Unix milliseconds.

CREATE TABLE instance (
    id {key},
    -- Names this database in journals and Redis, so that another's leftovers never land here.
    epoch TEXT NOT NULL,
    -- Keys the hashes that stand in for addresses in rate limits.
    secret {bytes} NOT NULL
);

CREATE TABLE users (
    id {id},
    email {name} NOT NULL UNIQUE,
    password_hash TEXT,
    -- Counts password changes. A session is only good for the one it began with.
    password_version BIGINT NOT NULL,
    is_admin BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE workspaces (
    id {id},
    name TEXT NOT NULL,
    is_self_registered BOOLEAN NOT NULL,
    default_expiry_days BIGINT,
    -- Set while the workspace only holds the links of a browser without an account.
    guest_hash {bytes} UNIQUE,
    created_at BIGINT NOT NULL
);

CREATE TABLE members (
    id {id},
    workspace_id BIGINT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    role TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (workspace_id, user_id)
);
CREATE INDEX members_by_user ON members (user_id);

CREATE TABLE api_keys (
    id {id},
    member_id BIGINT NOT NULL REFERENCES members ON DELETE CASCADE,
    name TEXT NOT NULL,
    hash {bytes} NOT NULL UNIQUE,
    -- The key's last characters, to tell keys apart in a list.
    hint TEXT NOT NULL,
    scope TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    last_used_at BIGINT
);
CREATE INDEX api_keys_by_member ON api_keys (member_id);

CREATE TABLE sessions (
    id {id},
    hash {bytes} NOT NULL UNIQUE,
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    data TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_user ON sessions (user_id);

-- Set-up, reset and invitation links. Using one deletes it.
CREATE TABLE tickets (
    id {id},
    hash {bytes} NOT NULL UNIQUE,
    purpose TEXT NOT NULL,
    -- Whose password it resets.
    user_id BIGINT REFERENCES users ON DELETE CASCADE,
    -- Who invited, and so to which workspace.
    member_id BIGINT REFERENCES members ON DELETE CASCADE,
    -- An invitation made with a key ends with that key.
    key_id BIGINT REFERENCES api_keys ON DELETE CASCADE,
    role TEXT,
    expires_at BIGINT NOT NULL
);
