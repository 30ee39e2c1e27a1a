-- Stands in for the exchange. Any AMQP client could send these to the queue price.feed.
SELECT repcast.msgsend(json_build_object('symbol', symbol, 'price', price)::text, 'rabbit?queue=price.feed')
FROM (VALUES ('ACME', 100.00), ('GLOBEX', 40.00), ('ACME', 102.00), ('ACME', 110.50), ('GLOBEX', 40.10), ('GLOBEX', 35.00))
  AS quotes (symbol, price);
