-- Keeps 90 days, on a ClickHouse that has TTL. Run it once on every server, after schema.sql.
-- received_at catches the events of a machine whose clock is in the future.
ALTER TABLE hiccup.events_shard MODIFY TTL least(timestamp, received_at) + INTERVAL 90 DAY;
