SELECT page, avg(seconds) AS dwell FROM web.page_views GROUP BY page ORDER BY dwell DESC LIMIT 20;
