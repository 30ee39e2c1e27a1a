# The agent's configuration in docker-compose.yml: every change to `orders` goes to all three brokers.
data: /var/lib/repcast

connections:
  shop: ${POSTGRES_URL}
  kafka: ${KAFKA_URL}
  rabbitmq: ${AMQP_URL}
  artemis: ${JMS_URL}

subscriptions:
  orders-to-kafka:
    from: { connection: shop, tables: [orders] }
    to: { connection: kafka, topic: orders }
  orders-to-rabbitmq:
    from: { connection: shop, tables: [orders] }
    to: { connection: rabbitmq, queue: orders }
  orders-to-artemis:
    from: { connection: shop, tables: [orders] }
    to: { connection: artemis, queue: orders }
