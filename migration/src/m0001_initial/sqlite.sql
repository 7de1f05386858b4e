-- By link id: its searched text in lower case, and the parts of it that are indexed.
CREATE VIRTUAL TABLE link_search USING fts5 (
    text UNINDEXED, grams, tokenize = ascii, detail = none, content = '', contentless_delete = 1, contentless_unindexed = 1
);
