-- The 20 stutters that cost players the most time today and in the six days before.
-- A stutter is a cause and a call stack; without a stack, a cause and a zone. The figures are those
-- of the players who send. `example_event` is the id of one event, which has the stack itself.
SELECT context_app_name, context_app_version, hiccup_cause, hiccup_stack_id,
       CASE WHEN hiccup_stack_id IS NULL THEN hiccup_zone ELSE NULL END AS zone_without_stack,
       count(DISTINCT session_id) AS sessions_seen,
       sum(hiccup_count) AS hiccups,
       sum(hiccup_lost_time) / 1000 AS lost_seconds,
       max(hiccup_max_time) AS worst_ms,
       min(id) AS example_event
FROM hiccup.hiccup
WHERE CAST(timestamp AS Date) > CAST(now() AS Date) - 7
  AND coalesce(hiccup_stack_missing, '') <> 'overflow'
GROUP BY context_app_name, context_app_version, hiccup_cause, hiccup_stack_id, zone_without_stack
ORDER BY lost_seconds DESC
LIMIT 20;
