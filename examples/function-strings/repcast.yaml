# Orders become business events; every other table keeps the json format.
functionStrings: ./function-strings

connections:
  shop: ${POSTGRES_URL:-postgres://repcast@localhost/shop}
  screen: file:-

subscriptions:
  events:
    from: { connection: shop, tables: ["*"] }
    format: order-events
    to: screen
