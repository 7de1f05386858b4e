-- By link id: its searched text in lower case, and the parts of it that are indexed.
CREATE VIRTUAL TABLE link_search USING fts5 (
    text UNINDEXED, grams, tokenize = ascii, detail = none, content = '', contentless_delete = 1, contentless_unindexed = 1
);
-- Joining a rare gram to a common one reads a page of the common one for each match, so pages are small.
INSERT INTO link_search (link_search, rank) VALUES ('pgsz', 500);
