-- For the ready queries. Run it after schema.sql or warehouse.sql.

-- Each window, or if its scene changed, each scene's part of it. An unknown scene is NULL.
CREATE VIEW IF NOT EXISTS hiccup.scene_parts AS
SELECT context_app_name, context_app_version, session_id, timestamp, sample_rate,
       nullIf(if(Part = '', Scene, visitParamExtractString(Part, 'value')), '') AS scene,
       if(visitParamHas(Part, 'total_time') AS IsPart,
          visitParamExtractFloat(Part, 'total_time'), Seconds) AS total_time,
       if(IsPart, visitParamExtractInt(Part, 'present_hiccups_in_thousand_frames'), Hiccups)
           AS present_hiccups_in_thousand_frames,
       if(IsPart, visitParamExtractFloat(Part, 'present_hiccups_excess_time'), Lost)
           AS present_hiccups_excess_time
FROM (
    SELECT context_app_name, context_app_version, session_id, timestamp, sample_rate,
           ifNull(scene, '') AS Scene, total_time AS Seconds,
           present_hiccups_in_thousand_frames AS Hiccups, present_hiccups_excess_time AS Lost,
           arrayFilter(p -> startsWith(p, '"scene"'),
                       splitByString('{"key":', ifNull(frame_parts, ''))) AS Parts
    FROM hiccup.events FINAL
    WHERE isNotNull(total_time)
)
ARRAY JOIN if(empty(Parts), [''], Parts) AS Part;
