ALTER TABLE shop.orders
    ADD COLUMN total_amount NUMERIC(12,2);
