-- A link's searched text in lower case, and the parts of it that are indexed. The rowid is minus the
-- link's id, since FTS5 finds matches several times faster in ascending order and lists are newest first.
CREATE VIRTUAL TABLE link_search USING fts5 (
    text UNINDEXED, grams, tokenize = ascii, detail = none, content = '', contentless_delete = 1, contentless_unindexed = 1
);
