-- Hiccups that players saw, per played hour, by version and scene.
-- Hours are scaled up by the sample rate. They are NULL if a rate is 0, which means that the
-- warehouse has cut off its fraction.
SELECT context_app_name, context_app_version, scene,
       count(DISTINCT session_id) AS sessions_seen,
       CASE WHEN min(sample_rate) > 0 THEN sum(total_time / nullIf(sample_rate, 0)) / 3600
            ELSE NULL END AS hours,
       3600 * sum(present_hiccups_in_thousand_frames) / sum(total_time) AS hiccups_per_hour
FROM hiccup.scene_parts
WHERE total_time > 0
GROUP BY context_app_name, context_app_version, scene
ORDER BY context_app_name, context_app_version, scene;
