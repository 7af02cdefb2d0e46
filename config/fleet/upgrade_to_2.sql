-- Upgrades the tables of hiccup 0.1.0 to schema 2, and keeps their rows. Stop all exports, run this
-- once on every server, and then schema.sql and scene_parts.sql on every server.

-- This fails on a warehouse, whose tables of the names below do hold rows.
SELECT id FROM hiccup.events_shard LIMIT 0;

-- These hold no rows. schema.sql makes them again, with the new columns.
DROP TABLE IF EXISTS hiccup_inbox.forward;
DROP TABLE IF EXISTS hiccup_inbox.events;
DROP TABLE IF EXISTS hiccup.performance_report;
DROP TABLE IF EXISTS hiccup.session_start;
DROP TABLE IF EXISTS hiccup.session_end;
DROP TABLE IF EXISTS hiccup.hang;
DROP TABLE IF EXISTS hiccup.cut_report;
DROP TABLE IF EXISTS hiccup.hiccup;
DROP TABLE IF EXISTS hiccup.scene_parts;
DROP TABLE IF EXISTS hiccup.events;

ALTER TABLE hiccup.events_shard
    ADD COLUMN frame_parts Nullable(String), ADD COLUMN session_played_seconds Nullable(Float64),
    ADD COLUMN hiccups_with_stack Nullable(Int64), ADD COLUMN present_time_source Nullable(String),
    ADD COLUMN present_hiccups_time_cpu Nullable(Float64),
    ADD COLUMN present_hiccups_time_scheduler Nullable(Float64),
    ADD COLUMN present_hiccups_time_io Nullable(Float64),
    ADD COLUMN present_hiccups_time_blocked Nullable(Float64),
    ADD COLUMN present_hiccups_time_gpu Nullable(Float64),
    ADD COLUMN present_hiccups_time_shader Nullable(Float64),
    ADD COLUMN present_hiccups_time_unknown Nullable(Float64),
    ADD COLUMN hiccup_count Nullable(Int64), ADD COLUMN hiccup_total_time Nullable(Float64),
    ADD COLUMN hiccup_lost_time Nullable(Float64), ADD COLUMN hiccup_max_time Nullable(Float64),
    ADD COLUMN hiccup_cause Nullable(String), ADD COLUMN hiccup_thread Nullable(String),
    ADD COLUMN hiccup_stack Nullable(String), ADD COLUMN hiccup_modules Nullable(String),
    ADD COLUMN hiccup_stack_id Nullable(String), ADD COLUMN hiccup_stack_missing Nullable(String),
    ADD COLUMN hiccup_file Nullable(String), ADD COLUMN hiccup_holder_thread Nullable(String),
    ADD COLUMN hiccup_holder_stack Nullable(String), ADD COLUMN context_via_server UInt8;

-- A newer `hiccup export` has kept these as text. The server copies them in the background.
ALTER TABLE hiccup.events_shard UPDATE
    frame_parts =
        nullIf(other_values[indexOf(other_names, 'frame_parts')], ''),
    session_played_seconds =
        toFloat64OrNull(other_values[indexOf(other_names, 'session_played_seconds')]),
    hiccups_with_stack =
        toInt64OrNull(other_values[indexOf(other_names, 'hiccups_with_stack')]),
    present_time_source =
        nullIf(other_values[indexOf(other_names, 'present_time_source')], ''),
    present_hiccups_time_cpu =
        toFloat64OrNull(other_values[indexOf(other_names, 'present_hiccups_time_cpu')]),
    present_hiccups_time_scheduler =
        toFloat64OrNull(other_values[indexOf(other_names, 'present_hiccups_time_scheduler')]),
    present_hiccups_time_io =
        toFloat64OrNull(other_values[indexOf(other_names, 'present_hiccups_time_io')]),
    present_hiccups_time_blocked =
        toFloat64OrNull(other_values[indexOf(other_names, 'present_hiccups_time_blocked')]),
    present_hiccups_time_gpu =
        toFloat64OrNull(other_values[indexOf(other_names, 'present_hiccups_time_gpu')]),
    present_hiccups_time_shader =
        toFloat64OrNull(other_values[indexOf(other_names, 'present_hiccups_time_shader')]),
    present_hiccups_time_unknown =
        toFloat64OrNull(other_values[indexOf(other_names, 'present_hiccups_time_unknown')]),
    hiccup_count =
        toInt64OrNull(other_values[indexOf(other_names, 'hiccup_count')]),
    hiccup_total_time =
        toFloat64OrNull(other_values[indexOf(other_names, 'hiccup_total_time')]),
    hiccup_lost_time =
        toFloat64OrNull(other_values[indexOf(other_names, 'hiccup_lost_time')]),
    hiccup_max_time =
        toFloat64OrNull(other_values[indexOf(other_names, 'hiccup_max_time')]),
    hiccup_cause =
        nullIf(other_values[indexOf(other_names, 'hiccup_cause')], ''),
    hiccup_thread =
        nullIf(other_values[indexOf(other_names, 'hiccup_thread')], ''),
    hiccup_stack =
        nullIf(other_values[indexOf(other_names, 'hiccup_stack')], ''),
    hiccup_modules =
        nullIf(other_values[indexOf(other_names, 'hiccup_modules')], ''),
    hiccup_stack_id =
        nullIf(other_values[indexOf(other_names, 'hiccup_stack_id')], ''),
    hiccup_stack_missing =
        nullIf(other_values[indexOf(other_names, 'hiccup_stack_missing')], ''),
    hiccup_file =
        nullIf(other_values[indexOf(other_names, 'hiccup_file')], ''),
    hiccup_holder_thread =
        nullIf(other_values[indexOf(other_names, 'hiccup_holder_thread')], ''),
    hiccup_holder_stack =
        nullIf(other_values[indexOf(other_names, 'hiccup_holder_stack')], '')
WHERE has(other_names, 'session_played_seconds');
