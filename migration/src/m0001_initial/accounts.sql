-- Every time is Unix milliseconds.

CREATE TABLE instance (
    id {key},
    -- Names this database in journals and Redis, so that another's leftovers never land here.
    epoch TEXT NOT NULL,
    -- Keys the hashes that stand in for addresses, the order of compact codes, and the sides of A/B splits.
    secret {bytes} NOT NULL
);

CREATE TABLE users (
    id {id},
    email {name} NOT NULL UNIQUE,
    password_hash TEXT,
    -- Counts password changes. A session is only good for the one it began with.
    password_version BIGINT NOT NULL,
    is_admin BOOLEAN NOT NULL,
    -- An admin or an identity provider gave the address. One that its user typed proves nothing.
    is_email_vouched BOOLEAN NOT NULL,
    is_suspended BOOLEAN NOT NULL DEFAULT false,
    created_at BIGINT NOT NULL
);

CREATE TABLE workspaces (
    id {id},
    name TEXT NOT NULL,
    is_self_registered BOOLEAN NOT NULL,
    default_expiry_days BIGINT,
    -- These four are an admin's to set.
    is_suspended BOOLEAN NOT NULL DEFAULT false,
    links_per_minute BIGINT,
    max_links BIGINT,
    allowlist TEXT,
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

-- Set-up, reset and invitation links, and sign-ins that wait for their second step. Using one deletes it.
CREATE TABLE tickets (
    id {id},
    hash {bytes} NOT NULL UNIQUE,
    purpose TEXT NOT NULL,
    -- Whom it lets in.
    user_id BIGINT REFERENCES users ON DELETE CASCADE,
    -- Who invited, and so to which workspace.
    member_id BIGINT REFERENCES members ON DELETE CASCADE,
    -- An invitation made with a key ends with that key.
    key_id BIGINT REFERENCES api_keys ON DELETE CASCADE,
    role TEXT,
    expires_at BIGINT NOT NULL
);

CREATE TABLE second_factors (
    user_id BIGINT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    secret {bytes} NOT NULL,
    -- The half minute of the last code that was taken. No code works twice.
    last_step BIGINT NOT NULL
);

CREATE TABLE recovery_codes (
    user_id BIGINT NOT NULL REFERENCES second_factors ON DELETE CASCADE,
    hash {bytes} NOT NULL,
    PRIMARY KEY (user_id, hash)
);

-- Who a user is at an OpenID provider.
CREATE TABLE identities (
    issuer {name} NOT NULL,
    subject {name} NOT NULL,
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    PRIMARY KEY (issuer, subject)
);
CREATE INDEX identities_by_user ON identities (user_id);
