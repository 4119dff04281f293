\set ON_ERROR_STOP on
\copy shop.order_lines (order_id, sku, quantity, unit_cents) FROM 'inbox/order_lines.csv' CSV HEADER
