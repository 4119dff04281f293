-- Runs every five minutes.
UPDATE shop.orders o
SET total_amount = t.amount
FROM (
    SELECT order_id,
           SUM(quantity * unit_cents) / 100.0 AS amount
    FROM shop.order_lines
    GROUP BY order_id
) t
WHERE t.order_id = o.id AND o.status = 'open';
