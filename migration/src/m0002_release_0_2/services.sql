-- When each outside service last answered and last failed.
CREATE TABLE service_calls (
    name {name} PRIMARY KEY,
    succeeded_at BIGINT,
    failed_at BIGINT,
    failure TEXT
);

-- No order is made before this, whatever order_at says: one is under way, or the last one failed.
ALTER TABLE certificates ADD COLUMN held_until BIGINT NOT NULL DEFAULT 0;
-- Failed orders in a row.
ALTER TABLE certificates ADD COLUMN failures BIGINT NOT NULL DEFAULT 0;
-- When to ask the authority again for its renewal window (ARI).
ALTER TABLE certificates ADD COLUMN window_due_at BIGINT NOT NULL DEFAULT 0;
