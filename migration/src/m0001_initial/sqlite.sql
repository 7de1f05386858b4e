-- The searched text of each link, by its id, in lower case.
CREATE VIRTUAL TABLE link_search USING fts5 (text, tokenize = 'trigram case_sensitive 1', detail = none, columnsize = 0);
