-- The position of the last change that did not create links. Open dashboards are counted again when it moves.
ALTER TABLE feed_head ADD COLUMN last_edit BIGINT NOT NULL DEFAULT 0;
