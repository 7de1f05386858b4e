-- Forms that were sent, so that each takes effect once.
CREATE TABLE submissions (
    -- The hash of the form's token and content.
    id {bytes} PRIMARY KEY,
    sent_at BIGINT NOT NULL,
    answered_at BIGINT,
    -- Encrypted under the token, which is stored nowhere.
    answer {bytes}
);
CREATE INDEX submissions_by_time ON submissions (sent_at);
