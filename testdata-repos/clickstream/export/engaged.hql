INSERT OVERWRITE DIRECTORY '/exports/engaged/day=${hivevar:day}'
ROW FORMAT DELIMITED FIELDS TERMINATED BY ','
SELECT visitor_id, round(seconds / 60) AS minutes FROM web.visitor_totals WHERE seconds > 600;
