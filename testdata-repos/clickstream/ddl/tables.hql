USE web;

CREATE EXTERNAL TABLE raw_events (
    visitor STRUCT<id:STRING, country:STRING>,
    page    STRING,
    tags    ARRAY<STRING>,
    millis  BIGINT
)
PARTITIONED BY (dt STRING)
ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'
LOCATION 's3://${bucket}/events/';

CREATE TABLE page_views (visitor_id STRING, country STRING, page STRING, seconds DOUBLE)
PARTITIONED BY (dt STRING) STORED AS ORC;

CREATE TABLE visitor_totals (visitor_id STRING, seconds DOUBLE) STORED AS ORC;
