-- Keeps 90 days, on a ClickHouse too old for ttl.sql. Run it daily on every server.
-- received_at catches the events of a machine whose clock is in the future.
ALTER TABLE hiccup.events_shard
DELETE WHERE least(timestamp, received_at) < toDateTime(today() - 90);
