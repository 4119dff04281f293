CREATE OR REPLACE VIEW reporting.daily_summary AS
SELECT o.placed_at::date   AS day,
       o.customer_id,
       count(*)            AS order_count,
       SUM(o.total_amount) AS revenue
FROM shop.orders o
WHERE o.status <> 'cancelled'
GROUP BY 1, 2;
