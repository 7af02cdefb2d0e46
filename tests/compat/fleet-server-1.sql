-- The tables of hiccup-server, format 1. `hiccup-server setup` runs this on every shard, after
-- schema.sql. Days count from 1970. Games, sessions, players and names are 64-bit hashes.

CREATE DATABASE IF NOT EXISTS hiccup_server;

-- What each event adds to the figures: a row for the event, and one for each scene of a window
-- whose scene changed. Copies of an event stay here, and the first to arrive counts.
-- A session's rows are all on one shard.
CREATE TABLE IF NOT EXISTS hiccup_server.entries (
    app UInt64, session UInt64, message UInt64, arrival UInt64, day UInt16, time_ms Int64,
    -- The slices that it counts for. 1: whole windows, 2: windows by scene, 4: `hiccup` events.
    kinds UInt8,
    session_id String, pool UInt8, player UInt64, anonymous_id String, user_id String,
    end_reason String, rate_bits UInt64,
    scene UInt64, device UInt64, gpu UInt64, cpu UInt64, threshold UInt64, source UInt64,
    cpu_time_source UInt64, present_time_source UInt64, sample_rate UInt64, version UInt64,
    file UInt64, stack UInt64,
    -- In millionths. `sums` has every measure of a window, these four included.
    played UInt64, lost UInt64, hiccups UInt64, frames UInt64, sums Array(UInt64),
    worst_ns UInt64, frames_total UInt64, has_start UInt8,
    -- Frames by histogram slot, from 1 ms up to the last slot and then on from the first
    counts Array(UInt32),
    -- For the session's timeline. The values are the bits of doubles, and empty for no moment.
    moment_type UInt8, cause UInt8, report_index UInt32, moment_values Array(UInt64)
) ENGINE = MergeTree PARTITION BY intDiv(day, 7) ORDER BY (session, time_ms)
SETTINGS index_granularity = 1024;

-- The sessions of a game that each insert into `entries` has changed. A second row says that their
-- slices have been made again since.
CREATE TABLE IF NOT EXISTS hiccup_server.commits (
    app UInt64, id UInt64, is_done UInt8, sessions Array(UInt64), received DateTime DEFAULT now()
) ENGINE = ReplacingMergeTree(is_done) ORDER BY id;

-- The sums of a session's entries that agree in their kind, their day and every name. The row that
-- was inserted last holds, so read them with FINAL. One with no events had only copies.
CREATE TABLE IF NOT EXISTS hiccup_server.slices (
    app UInt64, kind UInt8, day UInt16, session UInt64, slice UInt64,
    scene UInt64, device UInt64, gpu UInt64, cpu UInt64, threshold UInt64, source UInt64,
    cpu_time_source UInt64, present_time_source UInt64, sample_rate UInt64,
    file UInt64, stack UInt64,
    events UInt32, played UInt64, lost UInt64, hiccups UInt64, frames UInt64, sums Array(UInt64),
    worst_ns UInt64, frames_total UInt64, has_start UInt8, counts Array(UInt64),
    -- Of the whole session
    version UInt64, session_id String, pool UInt8, player UInt64, anonymous_id String,
    end_reason String, rate_bits UInt64, started_ms Int64
) ENGINE = ReplacingMergeTree PARTITION BY intDiv(day, 7) ORDER BY (app, kind, day, session, slice)
SETTINGS index_granularity = 1024;

-- For counting players, whose sessions are on several shards.
CREATE TABLE IF NOT EXISTS hiccup_server.all_slices AS hiccup_server.slices
ENGINE = Distributed(hiccup, hiccup_server, slices);

-- Which versions were played on which days, and had which stacks. The stack 0 stands for
-- windows. Inserting a slice again changes nothing here.
CREATE TABLE IF NOT EXISTS hiccup_server.sightings (
    app UInt64, stack UInt64, version UInt64, day UInt16,
    sessions AggregateFunction(uniqUpTo(20), UInt64), has_hiccups UInt8
) ENGINE = AggregatingMergeTree PARTITION BY intDiv(day, 7)
ORDER BY (app, stack, version, day, has_hiccups);

CREATE MATERIALIZED VIEW IF NOT EXISTS hiccup_server.to_sightings TO hiccup_server.sightings AS
SELECT app, stack, version, day, uniqUpToState(20)(session) AS sessions, hiccups > 0 AS has_hiccups
FROM hiccup_server.slices WHERE kind != 2 AND events > 0
GROUP BY app, stack, version, day, has_hiccups;

-- Among these are each version's first five players.
CREATE TABLE IF NOT EXISTS hiccup_server.first_players (
    app UInt64, version UInt64, player UInt64, first_ms Int64
) ENGINE = ReplacingMergeTree ORDER BY (app, version, first_ms, player);

CREATE MATERIALIZED VIEW IF NOT EXISTS hiccup_server.to_first_players
TO hiccup_server.first_players AS
SELECT app, version, player, min(started_ms) AS first_ms
FROM hiccup_server.slices WHERE kind != 2 AND events > 0
GROUP BY app, version, player ORDER BY first_ms LIMIT 5 BY app, version;

-- Each game's share of the rows, from which its share of the disk is estimated.
CREATE TABLE IF NOT EXISTS hiccup_server.usage (app UInt64, day UInt16, entries UInt64)
ENGINE = SummingMergeTree(entries) PARTITION BY intDiv(day, 7) ORDER BY (app, day);

CREATE MATERIALIZED VIEW IF NOT EXISTS hiccup_server.to_usage TO hiccup_server.usage AS
SELECT app, day, count() AS entries FROM hiccup_server.entries GROUP BY app, day;

-- Only the first shard fills the tables from here on, but for each shard's record of its place.

-- Keys, games, resolved marks and documents. The row that was inserted last holds.
CREATE TABLE IF NOT EXISTS hiccup_server.records (
    space String, app String, kind String, name String, text String, updated_ms Int64,
    is_deleted UInt8
) ENGINE = ReplacingMergeTree ORDER BY (space, app, kind, name);

-- The text of each name, once for each week that has it. The day 65535 never expires.
CREATE TABLE IF NOT EXISTS hiccup_server.names (id UInt64, day UInt16, text String)
ENGINE = ReplacingMergeTree PARTITION BY intDiv(day, 7) ORDER BY id
SETTINGS index_granularity = 256;

-- Hashes of messageIds that have no entry and must not count again: those of a deleted player,
-- and those that were moved from SQLite.
CREATE TABLE IF NOT EXISTS hiccup_server.known_ids (id UInt64, day UInt16)
ENGINE = ReplacingMergeTree PARTITION BY intDiv(day, 7) ORDER BY id;

CREATE TABLE IF NOT EXISTS hiccup_server.refusals (
    app UInt64, day UInt16, reason String, events UInt64, last_ms Int64
) ENGINE = MergeTree PARTITION BY intDiv(day, 7) ORDER BY (app, reason);
