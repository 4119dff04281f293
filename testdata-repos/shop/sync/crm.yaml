source:
  table: shop.orders
fields:
  customer_id: AccountId
  total_amount: LastOrderValue
