CREATE TABLE imports (
    id {id},
    workspace_id BIGINT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    -- Renewed while it runs. One that runs and is not renewed has lost its process.
    running_at BIGINT,
    created_at BIGINT NOT NULL,
    -- JSON, as the API gives it.
    report TEXT NOT NULL
);
CREATE INDEX imports_by_workspace ON imports (workspace_id, id);

-- The file of an import that has only had a dry run. Rows of a deleted import are removed in steps, here and below.
CREATE TABLE import_parts (
    import_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    bytes {bytes} NOT NULL,
    PRIMARY KEY (import_id, number)
);

-- Each row that was rejected, or that arrived with something left behind.
CREATE TABLE import_remarks (
    import_id BIGINT NOT NULL,
    is_rejected BOOLEAN NOT NULL,
    number BIGINT NOT NULL,
    source_row BIGINT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (import_id, is_rejected, number)
) {clustered};
