SET hive.exec.dynamic.partition.mode=nonstrict;

-- INSERT OVERWRITE TABLE web.page_views PARTITION (dt)
-- SELECT visitor.id, visitor.country, page, millis / 60000 AS seconds, dt FROM web.raw_events;

INSERT OVERWRITE TABLE web.page_views PARTITION (dt = '${hivevar:day}')
SELECT visitor.id,
       visitor.country,
       page,
       IF(page LIKE '/admin%', 0, millis / 1000) AS seconds
FROM web.raw_events
WHERE dt = '${hivevar:day}';
