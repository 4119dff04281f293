CREATE MATERIALIZED VIEW reporting.country_revenue AS
SELECT c.country, date_trunc('month', d.day) AS month, sum(d.revenue) AS revenue
FROM reporting.daily_summary d
JOIN shop.customers c ON c.id = d.customer_id
GROUP BY 1, 2;
