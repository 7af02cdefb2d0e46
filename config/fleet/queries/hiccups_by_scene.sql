-- Hiccups that players saw, per played hour, by version and scene.
-- session_end holds each session's last seconds. Hours are scaled up by the sample rate.
SELECT context_app_name, context_app_version, scene,
       count(DISTINCT session_id) AS sessions_seen,
       sum(total_time / coalesce(nullIf(sample_rate, 0), 1)) / 3600 AS hours,
       3600 * sum(present_hiccups_in_thousand_frames) / sum(total_time) AS hiccups_per_hour
FROM (
    SELECT context_app_name, context_app_version, scene, session_id,
           sample_rate, total_time, present_hiccups_in_thousand_frames
    FROM hiccup.performance_report
    UNION ALL
    SELECT context_app_name, context_app_version, scene, session_id,
           sample_rate, total_time, present_hiccups_in_thousand_frames
    FROM hiccup.session_end
) AS windows
WHERE total_time > 0
GROUP BY context_app_name, context_app_version, scene
ORDER BY context_app_name, context_app_version, scene;
