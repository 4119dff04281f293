SELECT plan(2);
INSERT INTO shop.orders (customer_id, total_amount) VALUES (1, 25.00);
SELECT is(sum(revenue), 25.00) FROM reporting.daily_summary;
SELECT is(min(quantity * unit_cents), 2500) FROM shop.order_lines;
SELECT * FROM finish();
