INSERT OVERWRITE TABLE web.visitor_totals
SELECT coalesce(today.visitor_id, old.visitor_id),
       nvl(old.seconds, 0) + nvl(today.seconds, 0)
FROM (SELECT visitor_id, sum(seconds) AS seconds
      FROM web.page_views WHERE dt = '${hivevar:day}' GROUP BY visitor_id) today
FULL JOIN web.visitor_totals old ON old.visitor_id = today.visitor_id;
