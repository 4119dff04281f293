CREATE SCHEMA archive;
CREATE TABLE archive.closed_orders (LIKE shop.orders);
