# SQL archives a feed of prices, and announces each large move. See README.md beside this file.
connections:
  market: ${POSTGRES_URL:-postgres://repcast@localhost/market}
  rabbit: ${AMQP_URL:-amqp://localhost}

messaging:
  market: { endpoints: [rabbit] }
