INSERT OVERWRITE TABLE web.bots
SELECT TRANSFORM (visitor_id, seconds) USING 'python score_bots.py' AS (visitor_id, score)
FROM web.page_views;
