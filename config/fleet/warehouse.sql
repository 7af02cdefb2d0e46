-- Instead of schema.sql, where RudderStack syncs into the database `hiccup` of a current
-- ClickHouse. Run it before the first sync, and again when the sync has added a column.
--
-- RudderStack takes a whole number such as 1.0 for an integer, makes its column an integer column,
-- and cuts off the fraction of every later value. It keeps the type of a column that exists. So these
-- tables have every float column, and those that the ready queries read. The sync adds the rest.
-- Add a column for each key that your game sets with hiccup_set_number() or as bytes.

CREATE DATABASE IF NOT EXISTS hiccup;

-- Three tables hold windows. This one is the model, because no sync of hiccup 0.1.0 has made it.
CREATE TABLE IF NOT EXISTS hiccup.cut_report (
    id String, received_at DateTime, timestamp Nullable(DateTime), event LowCardinality(String),
    session_id Nullable(String), context_app_name Nullable(String),
    context_app_version Nullable(String), context_device_model Nullable(String),
    scene Nullable(String), frame_parts Nullable(String), end_reason Nullable(String),
    present_hiccups_in_thousand_frames Nullable(Int64), sample_rate Nullable(Float64),
    total_time Nullable(Float64), fps Nullable(Float64), fps_1_percent_low Nullable(Float64),
    hiccups_threshold Nullable(Float64), hiccups_ms_per_second Nullable(Float64),
    worst_hiccup_zone_time Nullable(Float64), system_used_memory Nullable(Float64),
    peak_used_memory Nullable(Float64), total_used_memory Nullable(Float64),
    system_available_memory Nullable(Float64), system_cpu_pressure Nullable(Float64),
    system_memory_pressure Nullable(Float64), system_io_pressure Nullable(Float64),
    frame_allocated_memory Nullable(Float64), hiccups_time Nullable(Float64),
    hiccups_excess_time Nullable(Float64), hiccups_min Nullable(Float64),
    hiccups_max Nullable(Float64), hiccups_avg Nullable(Float64), min_frame_time Nullable(Float64),
    max_frame_time Nullable(Float64), mean_frame_time Nullable(Float64),
    frame_time_percentile_5 Nullable(Float64), frame_time_percentile_10 Nullable(Float64),
    frame_time_percentile_20 Nullable(Float64), frame_time_percentile_50 Nullable(Float64),
    frame_time_percentile_75 Nullable(Float64), frame_time_percentile_80 Nullable(Float64),
    frame_time_percentile_90 Nullable(Float64), frame_time_percentile_95 Nullable(Float64),
    frame_time_percentile_99 Nullable(Float64), gpu_hiccups_time Nullable(Float64),
    gpu_hiccups_excess_time Nullable(Float64), gpu_hiccups_min Nullable(Float64),
    gpu_hiccups_max Nullable(Float64), gpu_hiccups_avg Nullable(Float64),
    gpu_min_frame_time Nullable(Float64), gpu_max_frame_time Nullable(Float64),
    gpu_mean_frame_time Nullable(Float64), gpu_frame_time_percentile_5 Nullable(Float64),
    gpu_frame_time_percentile_10 Nullable(Float64), gpu_frame_time_percentile_20 Nullable(Float64),
    gpu_frame_time_percentile_50 Nullable(Float64), gpu_frame_time_percentile_75 Nullable(Float64),
    gpu_frame_time_percentile_80 Nullable(Float64), gpu_frame_time_percentile_90 Nullable(Float64),
    gpu_frame_time_percentile_95 Nullable(Float64), gpu_frame_time_percentile_99 Nullable(Float64),
    present_hiccups_time Nullable(Float64), present_hiccups_excess_time Nullable(Float64),
    present_hiccups_min Nullable(Float64), present_hiccups_max Nullable(Float64),
    present_hiccups_avg Nullable(Float64), present_min_frame_time Nullable(Float64),
    present_max_frame_time Nullable(Float64), present_mean_frame_time Nullable(Float64),
    present_frame_time_percentile_5 Nullable(Float64),
    present_frame_time_percentile_10 Nullable(Float64),
    present_frame_time_percentile_20 Nullable(Float64),
    present_frame_time_percentile_50 Nullable(Float64),
    present_frame_time_percentile_75 Nullable(Float64),
    present_frame_time_percentile_80 Nullable(Float64),
    present_frame_time_percentile_90 Nullable(Float64),
    present_frame_time_percentile_95 Nullable(Float64),
    present_frame_time_percentile_99 Nullable(Float64), gpu_barriers_per_frame Nullable(Float64),
    gpu_redundant_barriers_per_frame Nullable(Float64), gpu_used_memory Nullable(Float64),
    gpu_memory_budget Nullable(Float64), gpu_pipeline_creation_time Nullable(Float64),
    session_pipeline_creation_time Nullable(Float64), session_loading_seconds Nullable(Float64),
    hung_for Nullable(Float64), gc_used_memory Nullable(Float64), total_gc_alloc Nullable(Float64),
    jsheap_used Nullable(Float64), jsheap_total Nullable(Float64),
    jsheap_total_executable Nullable(Float64), jsheap_limit Nullable(Float64),
    jsheap_used_current_scene Nullable(Float64), jsheap_total_current_scene Nullable(Float64),
    jsheap_total_executable_current_scene Nullable(Float64),
    session_played_seconds Nullable(Float64), present_hiccups_time_cpu Nullable(Float64),
    present_hiccups_time_scheduler Nullable(Float64), present_hiccups_time_io Nullable(Float64),
    present_hiccups_time_blocked Nullable(Float64), present_hiccups_time_gpu Nullable(Float64),
    present_hiccups_time_shader Nullable(Float64), present_hiccups_time_unknown Nullable(Float64)
) ENGINE = ReplacingMergeTree PARTITION BY toDate(received_at) ORDER BY (received_at, id);
CREATE TABLE IF NOT EXISTS hiccup.performance_report AS hiccup.cut_report;
CREATE TABLE IF NOT EXISTS hiccup.session_end AS hiccup.cut_report;

CREATE TABLE IF NOT EXISTS hiccup.session_start (
    id String, received_at DateTime, timestamp Nullable(DateTime), event LowCardinality(String),
    session_id Nullable(String), context_app_name Nullable(String),
    context_app_version Nullable(String), sample_rate Nullable(Float64),
    system_total_memory Nullable(Float64)
) ENGINE = ReplacingMergeTree PARTITION BY toDate(received_at) ORDER BY (received_at, id);

CREATE TABLE IF NOT EXISTS hiccup.hang (
    id String, received_at DateTime, timestamp Nullable(DateTime), event LowCardinality(String),
    session_id Nullable(String), context_app_name Nullable(String),
    context_app_version Nullable(String), sample_rate Nullable(Float64), duration Nullable(Float64),
    session_played_seconds Nullable(Float64)
) ENGINE = ReplacingMergeTree PARTITION BY toDate(received_at) ORDER BY (received_at, id);

CREATE TABLE IF NOT EXISTS hiccup.hiccup (
    id String, received_at DateTime, timestamp Nullable(DateTime), event LowCardinality(String),
    session_id Nullable(String), context_app_name Nullable(String),
    context_app_version Nullable(String), hiccup_cause Nullable(String),
    hiccup_stack_id Nullable(String), hiccup_stack_missing Nullable(String),
    hiccup_zone Nullable(String), hiccup_count Nullable(Int64), sample_rate Nullable(Float64),
    session_played_seconds Nullable(Float64), hiccup_total_time Nullable(Float64),
    hiccup_lost_time Nullable(Float64), hiccup_max_time Nullable(Float64)
) ENGINE = ReplacingMergeTree PARTITION BY toDate(received_at) ORDER BY (received_at, id);

-- Tables that a sync made lack the columns that no event has had yet: the floats that are newer than
-- hiccup 0.1.0, and perhaps some that the ready queries read.
ALTER TABLE hiccup.performance_report
    ADD COLUMN IF NOT EXISTS context_device_model Nullable(String),
    ADD COLUMN IF NOT EXISTS scene Nullable(String),
    ADD COLUMN IF NOT EXISTS frame_parts Nullable(String),
    ADD COLUMN IF NOT EXISTS session_played_seconds Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_cpu Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_scheduler Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_io Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_blocked Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_gpu Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_shader Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_unknown Nullable(Float64);
ALTER TABLE hiccup.session_end
    ADD COLUMN IF NOT EXISTS context_device_model Nullable(String),
    ADD COLUMN IF NOT EXISTS scene Nullable(String),
    ADD COLUMN IF NOT EXISTS frame_parts Nullable(String),
    ADD COLUMN IF NOT EXISTS hung_for Nullable(Float64),
    ADD COLUMN IF NOT EXISTS session_played_seconds Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_cpu Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_scheduler Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_io Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_blocked Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_gpu Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_shader Nullable(Float64),
    ADD COLUMN IF NOT EXISTS present_hiccups_time_unknown Nullable(Float64);
ALTER TABLE hiccup.cut_report
    ADD COLUMN IF NOT EXISTS context_device_model Nullable(String),
    ADD COLUMN IF NOT EXISTS scene Nullable(String),
    ADD COLUMN IF NOT EXISTS frame_parts Nullable(String);
ALTER TABLE hiccup.hang
    ADD COLUMN IF NOT EXISTS session_played_seconds Nullable(Float64);

-- The one table that `hiccup compare` reads.
CREATE OR REPLACE TABLE hiccup.events
ENGINE = Merge(hiccup, '^(performance_report|cut_report|session_start|session_end|hang|hiccup)$');
