-- The searched text of each link, by its id, in lower case.
CREATE TABLE link_search (
    rowid BIGINT PRIMARY KEY,
    text TEXT NOT NULL
);

-- Where the extension is missing or not allowed, search still works, by scanning.
DO $$ BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    CREATE INDEX link_search_by_trigram ON link_search USING gin (text gin_trgm_ops) WITH (gin_pending_list_limit = 256);
EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR undefined_file OR undefined_object THEN
    RAISE WARNING 'without pg_trgm, searching links scans them';
END $$;
