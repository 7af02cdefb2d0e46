-- Instead of schema.sql, where RudderStack syncs into the database `hiccup` of a current
-- ClickHouse: the one table that `hiccup compare` reads. Run it again when the sync adds a column.
CREATE OR REPLACE TABLE hiccup.events
ENGINE = Merge(hiccup, '^(performance_report|session_start|session_end|hang)$');
