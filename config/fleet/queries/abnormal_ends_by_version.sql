-- The share of sessions that ended without a goodbye, and of those that were frozen by then.
SELECT context_app_name, context_app_version,
       count(*) AS sessions_seen,
       100.0 * sum(CASE WHEN end_reason = 'abnormal' THEN 1 ELSE 0 END) / count(*) AS abnormal_percent,
       100.0 * count(hung_for) / count(*) AS frozen_percent
FROM hiccup.session_end
WHERE end_reason <> 'unknown'
GROUP BY context_app_name, context_app_version
ORDER BY context_app_name, context_app_version;
