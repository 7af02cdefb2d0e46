-- Where RudderStack syncs into the schema `hiccup` of PostgreSQL. Run it before the first sync.
--
-- RudderStack takes a whole number such as 1.0 for an integer, makes its column an integer column,
-- and cuts off the fraction of every later value. It keeps the type of a column that exists. So these
-- tables have every float column, and those that the ready queries read. The sync adds the rest.
-- Add a column for each key that your game sets with hiccup_set_number() or as bytes.

CREATE SCHEMA IF NOT EXISTS hiccup;

-- Three tables hold windows. This one is the model, because no sync of hiccup 0.1.0 has made it.
CREATE TABLE IF NOT EXISTS hiccup.cut_report (
    id text, received_at timestamptz, timestamp timestamptz, event text, session_id text,
    context_app_name text, context_app_version text, context_device_model text, scene text,
    frame_parts text, end_reason text, present_hiccups_in_thousand_frames bigint,
    sample_rate numeric, total_time numeric, fps numeric, fps_1_percent_low numeric,
    hiccups_threshold numeric, hiccups_ms_per_second numeric, worst_hiccup_zone_time numeric,
    system_used_memory numeric, peak_used_memory numeric, total_used_memory numeric,
    system_available_memory numeric, system_cpu_pressure numeric, system_memory_pressure numeric,
    system_io_pressure numeric, frame_allocated_memory numeric, hiccups_time numeric,
    hiccups_excess_time numeric, hiccups_min numeric, hiccups_max numeric, hiccups_avg numeric,
    min_frame_time numeric, max_frame_time numeric, mean_frame_time numeric,
    frame_time_percentile_5 numeric, frame_time_percentile_10 numeric,
    frame_time_percentile_20 numeric, frame_time_percentile_50 numeric,
    frame_time_percentile_75 numeric, frame_time_percentile_80 numeric,
    frame_time_percentile_90 numeric, frame_time_percentile_95 numeric,
    frame_time_percentile_99 numeric, gpu_hiccups_time numeric, gpu_hiccups_excess_time numeric,
    gpu_hiccups_min numeric, gpu_hiccups_max numeric, gpu_hiccups_avg numeric,
    gpu_min_frame_time numeric, gpu_max_frame_time numeric, gpu_mean_frame_time numeric,
    gpu_frame_time_percentile_5 numeric, gpu_frame_time_percentile_10 numeric,
    gpu_frame_time_percentile_20 numeric, gpu_frame_time_percentile_50 numeric,
    gpu_frame_time_percentile_75 numeric, gpu_frame_time_percentile_80 numeric,
    gpu_frame_time_percentile_90 numeric, gpu_frame_time_percentile_95 numeric,
    gpu_frame_time_percentile_99 numeric, present_hiccups_time numeric,
    present_hiccups_excess_time numeric, present_hiccups_min numeric, present_hiccups_max numeric,
    present_hiccups_avg numeric, present_min_frame_time numeric, present_max_frame_time numeric,
    present_mean_frame_time numeric, present_frame_time_percentile_5 numeric,
    present_frame_time_percentile_10 numeric, present_frame_time_percentile_20 numeric,
    present_frame_time_percentile_50 numeric, present_frame_time_percentile_75 numeric,
    present_frame_time_percentile_80 numeric, present_frame_time_percentile_90 numeric,
    present_frame_time_percentile_95 numeric, present_frame_time_percentile_99 numeric,
    gpu_barriers_per_frame numeric, gpu_redundant_barriers_per_frame numeric,
    gpu_used_memory numeric, gpu_memory_budget numeric, gpu_pipeline_creation_time numeric,
    session_pipeline_creation_time numeric, session_loading_seconds numeric, hung_for numeric,
    gc_used_memory numeric, total_gc_alloc numeric, jsheap_used numeric, jsheap_total numeric,
    jsheap_total_executable numeric, jsheap_limit numeric, jsheap_used_current_scene numeric,
    jsheap_total_current_scene numeric, jsheap_total_executable_current_scene numeric,
    session_played_seconds numeric, present_hiccups_time_cpu numeric,
    present_hiccups_time_scheduler numeric, present_hiccups_time_io numeric,
    present_hiccups_time_blocked numeric, present_hiccups_time_gpu numeric,
    present_hiccups_time_shader numeric, present_hiccups_time_unknown numeric
);
CREATE TABLE IF NOT EXISTS hiccup.performance_report (LIKE hiccup.cut_report);
CREATE TABLE IF NOT EXISTS hiccup.session_end (LIKE hiccup.cut_report);

CREATE TABLE IF NOT EXISTS hiccup.session_start (
    id text, received_at timestamptz, timestamp timestamptz, event text, session_id text,
    context_app_name text, context_app_version text, sample_rate numeric,
    system_total_memory numeric
);

CREATE TABLE IF NOT EXISTS hiccup.hang (
    id text, received_at timestamptz, timestamp timestamptz, event text, session_id text,
    context_app_name text, context_app_version text, sample_rate numeric, duration numeric,
    session_played_seconds numeric
);

CREATE TABLE IF NOT EXISTS hiccup.hiccup (
    id text, received_at timestamptz, timestamp timestamptz, event text, session_id text,
    context_app_name text, context_app_version text, hiccup_cause text, hiccup_stack_id text,
    hiccup_stack_missing text, hiccup_zone text, hiccup_count bigint, sample_rate numeric,
    session_played_seconds numeric, hiccup_total_time numeric, hiccup_lost_time numeric,
    hiccup_max_time numeric
);

-- Tables that a sync made lack the columns that no event has had yet: the floats that are newer than
-- hiccup 0.1.0, and perhaps some that the ready queries read.
ALTER TABLE hiccup.performance_report
    ADD COLUMN IF NOT EXISTS context_device_model text,
    ADD COLUMN IF NOT EXISTS scene text,
    ADD COLUMN IF NOT EXISTS frame_parts text,
    ADD COLUMN IF NOT EXISTS session_played_seconds numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_cpu numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_scheduler numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_io numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_blocked numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_gpu numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_shader numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_unknown numeric;
ALTER TABLE hiccup.session_end
    ADD COLUMN IF NOT EXISTS context_device_model text,
    ADD COLUMN IF NOT EXISTS scene text,
    ADD COLUMN IF NOT EXISTS frame_parts text,
    ADD COLUMN IF NOT EXISTS hung_for numeric,
    ADD COLUMN IF NOT EXISTS session_played_seconds numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_cpu numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_scheduler numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_io numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_blocked numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_gpu numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_shader numeric,
    ADD COLUMN IF NOT EXISTS present_hiccups_time_unknown numeric;
ALTER TABLE hiccup.cut_report
    ADD COLUMN IF NOT EXISTS context_device_model text,
    ADD COLUMN IF NOT EXISTS scene text,
    ADD COLUMN IF NOT EXISTS frame_parts text;
ALTER TABLE hiccup.hang
    ADD COLUMN IF NOT EXISTS session_played_seconds numeric;

-- Each window, or if its scene changed, each scene's part of it. An unknown scene is NULL.
CREATE OR REPLACE VIEW hiccup.scene_parts AS
SELECT context_app_name, context_app_version, session_id, timestamp, sample_rate,
       CASE WHEN part.key IS NULL THEN windows.scene ELSE nullif(part.value, '') END AS scene,
       coalesce(part.total_time, windows.total_time) AS total_time,
       CASE WHEN part.total_time IS NULL THEN windows.present_hiccups_in_thousand_frames
            ELSE coalesce(part.present_hiccups_in_thousand_frames, 0)
       END AS present_hiccups_in_thousand_frames,
       CASE WHEN part.total_time IS NULL THEN windows.present_hiccups_excess_time
            ELSE coalesce(part.present_hiccups_excess_time, 0)
       END AS present_hiccups_excess_time
FROM (
    SELECT context_app_name, context_app_version, session_id, timestamp, sample_rate, scene,
           frame_parts, total_time, present_hiccups_in_thousand_frames, present_hiccups_excess_time
    FROM hiccup.performance_report
    UNION ALL
    SELECT context_app_name, context_app_version, session_id, timestamp, sample_rate, scene,
           frame_parts, total_time, present_hiccups_in_thousand_frames, present_hiccups_excess_time
    FROM hiccup.cut_report
    UNION ALL
    SELECT context_app_name, context_app_version, session_id, timestamp, sample_rate, scene,
           frame_parts, total_time, present_hiccups_in_thousand_frames, present_hiccups_excess_time
    FROM hiccup.session_end
) AS windows
LEFT JOIN LATERAL json_to_recordset(frame_parts::json) AS part (
    key text, value text, total_time numeric, present_hiccups_in_thousand_frames bigint,
    present_hiccups_excess_time numeric
) ON part.key = 'scene'
WHERE windows.total_time IS NOT NULL;
