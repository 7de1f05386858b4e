-- By link id: its searched text in lower case, and the parts of it that are indexed.
CREATE TABLE link_search (
    rowid BIGINT PRIMARY KEY,
    text TEXT NOT NULL,
    grams TSVECTOR NOT NULL
);
CREATE INDEX link_search_by_gram ON link_search USING gin (grams) WITH (gin_pending_list_limit = 256);

-- Packed already, so compressing them again would only cost time.
ALTER TABLE rollups ALTER summary SET STORAGE EXTERNAL;
ALTER TABLE rollup_pieces ALTER cells SET STORAGE EXTERNAL;
