INSERT INTO archive.closed_orders
SELECT * FROM shop.orders
WHERE placed_at < now() - interval '2 years';
