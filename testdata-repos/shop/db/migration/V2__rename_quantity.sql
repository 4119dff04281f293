ALTER TABLE shop.order_lines RENAME COLUMN qty TO quantity;
