-- hiccup's events on a cluster named `hiccup` (cluster.xml), for ClickHouse 18.16 and later.
-- Run it on every server. It is safe to repeat. This is schema 2: the tables of hiccup 0.1.0 need
-- upgrade_to_2.sql first. docs/warehouse.md explains the rest.

CREATE DATABASE IF NOT EXISTS hiccup;

-- This server's share. The columns are named as a Segment or RudderStack sync names them.
-- An event's id decides every part of its key, so that its copies meet and replace each other.
CREATE TABLE IF NOT EXISTS hiccup.events_shard (
    -- The envelope. `id` is the messageId.
    id String, event String, event_text String, anonymous_id String,
    user_id Nullable(String),
    timestamp DateTime, original_timestamp DateTime, received_at DateTime,
    context_app_name String, context_app_version String,
    context_os_name Nullable(String), context_os_version Nullable(String),
    context_library_name Nullable(String), context_library_version Nullable(String),
    context_gpu_name Nullable(String), context_gpu_driver Nullable(String),
    context_device_manufacturer Nullable(String), context_device_model Nullable(String),
    context_ip Nullable(String),

    -- Every event
    session_id String, source String,
    sample_rate Nullable(Float64),

    -- A window, in performance_report, cut_report and session_end
    report_index Nullable(Int64), frames_missed Nullable(Int64),
    window_end Nullable(String), cpu_time_source Nullable(String), bottleneck Nullable(String),
    worst_hiccup_cause Nullable(String), worst_hiccup_zone Nullable(String),
    samples Nullable(String), gpu_samples Nullable(String),
    total_time Nullable(Float64), fps Nullable(Float64), fps_1_percent_low Nullable(Float64),
    hiccups_threshold Nullable(Float64), hiccups_ms_per_second Nullable(Float64),
    worst_hiccup_zone_time Nullable(Float64), system_used_memory Nullable(Float64),
    peak_used_memory Nullable(Float64), total_used_memory Nullable(Float64),
    system_available_memory Nullable(Float64), system_cpu_pressure Nullable(Float64),
    system_memory_pressure Nullable(Float64), system_io_pressure Nullable(Float64),
    frame_allocated_memory Nullable(Float64),
    system_on_battery Nullable(UInt8),
    frame_allocations Nullable(Int64), frame_frees Nullable(Int64),
    hiccup_profile_losses Nullable(Int64), hiccups_cause_cpu Nullable(Int64),
    hiccups_cause_scheduler Nullable(Int64), hiccups_cause_io Nullable(Int64),
    hiccups_cause_blocked Nullable(Int64), hiccups_cause_gpu Nullable(Int64),
    hiccups_cause_shader Nullable(Int64), hiccups_cause_unknown Nullable(Int64),

    -- The window's CPU times. `hiccup export` decodes each histogram into the two arrays.
    samples_amount Nullable(Int64), hiccups_samples_amount Nullable(Int64),
    hiccups_in_thousand_frames Nullable(Int64),
    hiccups_time Nullable(Float64), hiccups_excess_time Nullable(Float64),
    hiccups_min Nullable(Float64), hiccups_max Nullable(Float64), hiccups_avg Nullable(Float64),
    min_frame_time Nullable(Float64), max_frame_time Nullable(Float64),
    mean_frame_time Nullable(Float64), frame_time_percentile_5 Nullable(Float64),
    frame_time_percentile_10 Nullable(Float64), frame_time_percentile_20 Nullable(Float64),
    frame_time_percentile_50 Nullable(Float64), frame_time_percentile_75 Nullable(Float64),
    frame_time_percentile_80 Nullable(Float64), frame_time_percentile_90 Nullable(Float64),
    frame_time_percentile_95 Nullable(Float64), frame_time_percentile_99 Nullable(Float64),
    frame_time_histogram Nullable(String),
    frame_time_histogram_buckets Array(Int16),
    frame_time_histogram_counts Array(UInt32),

    -- The window's GPU times
    gpu_samples_amount Nullable(Int64), gpu_hiccups_samples_amount Nullable(Int64),
    gpu_hiccups_in_thousand_frames Nullable(Int64),
    gpu_hiccups_time Nullable(Float64), gpu_hiccups_excess_time Nullable(Float64),
    gpu_hiccups_min Nullable(Float64), gpu_hiccups_max Nullable(Float64),
    gpu_hiccups_avg Nullable(Float64), gpu_min_frame_time Nullable(Float64),
    gpu_max_frame_time Nullable(Float64), gpu_mean_frame_time Nullable(Float64),
    gpu_frame_time_percentile_5 Nullable(Float64), gpu_frame_time_percentile_10 Nullable(Float64),
    gpu_frame_time_percentile_20 Nullable(Float64), gpu_frame_time_percentile_50 Nullable(Float64),
    gpu_frame_time_percentile_75 Nullable(Float64), gpu_frame_time_percentile_80 Nullable(Float64),
    gpu_frame_time_percentile_90 Nullable(Float64), gpu_frame_time_percentile_95 Nullable(Float64),
    gpu_frame_time_percentile_99 Nullable(Float64),
    gpu_frame_time_histogram Nullable(String),
    gpu_frame_time_histogram_buckets Array(Int16),
    gpu_frame_time_histogram_counts Array(UInt32),

    -- The window's intervals
    present_samples_amount Nullable(Int64), present_hiccups_samples_amount Nullable(Int64),
    present_hiccups_in_thousand_frames Nullable(Int64),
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
    present_frame_time_percentile_99 Nullable(Float64),
    present_frame_time_histogram Nullable(String),
    present_frame_time_histogram_buckets Array(Int16),
    present_frame_time_histogram_counts Array(UInt32),

    -- Vulkan
    gpu_passes Nullable(String), present_mode Nullable(String), session_launch_id Nullable(String),
    present_width Nullable(Int64), present_height Nullable(Int64),
    gpu_pipelines_created Nullable(Int64), session_pipelines_created Nullable(Int64),
    gpu_barriers_per_frame Nullable(Float64), gpu_redundant_barriers_per_frame Nullable(Float64),
    gpu_used_memory Nullable(Float64), gpu_memory_budget Nullable(Float64),
    gpu_pipeline_creation_time Nullable(Float64), session_pipeline_creation_time Nullable(Float64),

    -- session_start
    system_cpu_model Nullable(String), system_kernel Nullable(String),
    system_architecture Nullable(String), system_distribution Nullable(String),
    system_cpu_cores Nullable(Int64),
    system_total_memory Nullable(Float64),

    -- session_end and hang
    end_reason Nullable(String), cause Nullable(String), hiccup_zone Nullable(String),
    frames_total Nullable(Int64), frames_reported Nullable(Int64), frames_tail Nullable(Int64),
    frames_discarded Nullable(Int64), frames_lost Nullable(Int64), frames_invalid Nullable(Int64),
    session_loading_pauses Nullable(Int64),
    session_loading_seconds Nullable(Float64),
    hung_for Nullable(Float64), duration Nullable(Float64),
    session_quit_while_loading Nullable(UInt8),

    -- The game's own keys
    scene Nullable(String), quality_level Nullable(String),
    player_count Nullable(Int64), running_v8_engines Nullable(Int64),
    gc_used_memory Nullable(Float64), total_gc_alloc Nullable(Float64),
    jsheap_used Nullable(Float64), jsheap_total Nullable(Float64),
    jsheap_total_executable Nullable(Float64), jsheap_limit Nullable(Float64),
    jsheap_used_current_scene Nullable(Float64), jsheap_total_current_scene Nullable(Float64),
    jsheap_total_executable_current_scene Nullable(Float64),

    -- As text, whatever has no column above or does not fit its type
    other_names Array(String), other_values Array(String),

    -- Since schema 2: more of a window
    frame_parts Nullable(String), session_played_seconds Nullable(Float64),
    hiccups_with_stack Nullable(Int64), present_time_source Nullable(String),
    present_hiccups_time_cpu Nullable(Float64), present_hiccups_time_scheduler Nullable(Float64),
    present_hiccups_time_io Nullable(Float64), present_hiccups_time_blocked Nullable(Float64),
    present_hiccups_time_gpu Nullable(Float64), present_hiccups_time_shader Nullable(Float64),
    present_hiccups_time_unknown Nullable(Float64),

    -- Since schema 2: hiccup
    hiccup_count Nullable(Int64), hiccup_total_time Nullable(Float64),
    hiccup_lost_time Nullable(Float64), hiccup_max_time Nullable(Float64),
    hiccup_cause Nullable(String), hiccup_thread Nullable(String), hiccup_stack Nullable(String),
    hiccup_modules Nullable(String), hiccup_stack_id Nullable(String),
    hiccup_stack_missing Nullable(String), hiccup_file Nullable(String),
    hiccup_holder_thread Nullable(String), hiccup_holder_stack Nullable(String),

    -- Since schema 2: 1 if hiccup-server stored the row, and 0 if `hiccup export` did
    context_via_server UInt8
) ENGINE = ReplacingMergeTree
PARTITION BY toMonday(timestamp)
ORDER BY (context_app_name, context_app_version, event, session_id, id);

-- All shards. Read it with FINAL, or an event that was exported twice may count twice.
CREATE TABLE IF NOT EXISTS hiccup.events AS hiccup.events_shard
ENGINE = Distributed(hiccup, hiccup, events_shard, sipHash64(session_id));

-- Where `hiccup export` writes. It passes rows on and keeps none, so its users can read nothing.
CREATE DATABASE IF NOT EXISTS hiccup_inbox;
CREATE TABLE IF NOT EXISTS hiccup_inbox.events AS hiccup.events_shard ENGINE = Null;
CREATE MATERIALIZED VIEW IF NOT EXISTS hiccup_inbox.forward TO hiccup.events
AS SELECT * FROM hiccup_inbox.events;

-- A warehouse has a table for each event. These stand for them, with each event once.
CREATE VIEW IF NOT EXISTS hiccup.performance_report
AS SELECT * FROM hiccup.events FINAL WHERE event = 'performance_report';
CREATE VIEW IF NOT EXISTS hiccup.session_start
AS SELECT * FROM hiccup.events FINAL WHERE event = 'session_start';
CREATE VIEW IF NOT EXISTS hiccup.session_end
AS SELECT * FROM hiccup.events FINAL WHERE event = 'session_end';
CREATE VIEW IF NOT EXISTS hiccup.hang
AS SELECT * FROM hiccup.events FINAL WHERE event = 'hang';
CREATE VIEW IF NOT EXISTS hiccup.cut_report
AS SELECT * FROM hiccup.events FINAL WHERE event = 'cut_report';
CREATE VIEW IF NOT EXISTS hiccup.hiccup
AS SELECT * FROM hiccup.events FINAL WHERE event = 'hiccup';
