-- Hiccups that players saw, per played hour, by version and device model.
-- cut_report holds the seconds before each pause, and session_end each session's last.
-- Hours are scaled up by the sample rate. They are NULL if a rate is 0, which means that the
-- warehouse has cut off its fraction.
SELECT context_app_name, context_app_version, context_device_model,
       count(DISTINCT session_id) AS sessions_seen,
       CASE WHEN min(sample_rate) > 0 THEN sum(total_time / nullIf(sample_rate, 0)) / 3600
            ELSE NULL END AS hours,
       3600 * sum(present_hiccups_in_thousand_frames) / sum(total_time) AS hiccups_per_hour
FROM (
    SELECT context_app_name, context_app_version, context_device_model, session_id,
           sample_rate, total_time, present_hiccups_in_thousand_frames
    FROM hiccup.performance_report
    UNION ALL
    SELECT context_app_name, context_app_version, context_device_model, session_id,
           sample_rate, total_time, present_hiccups_in_thousand_frames
    FROM hiccup.cut_report
    UNION ALL
    SELECT context_app_name, context_app_version, context_device_model, session_id,
           sample_rate, total_time, present_hiccups_in_thousand_frames
    FROM hiccup.session_end
) AS windows
WHERE total_time > 0
GROUP BY context_app_name, context_app_version, context_device_model
ORDER BY context_app_name, context_app_version, context_device_model;
