CREATE TABLE price_history (
  id bigserial PRIMARY KEY,
  symbol text NOT NULL,
  price numeric NOT NULL,
  message_id text,
  archived_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE prices (symbol text PRIMARY KEY, price numeric NOT NULL);

-- The notice commits with the price, or not at all.
CREATE FUNCTION notify_move() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM repcast.msgpublish(
    json_build_object('symbol', new.symbol, 'from', old.price, 'to', new.price)::text,
    'rabbit?topic=price.moves',
    properties => jsonb_build_object('symbol', new.symbol, 'rising', new.price > old.price),
    key => new.symbol,
    content_type => 'application/json');
  RETURN NULL;
END $$;

CREATE TRIGGER large_move AFTER UPDATE ON prices
FOR EACH ROW WHEN (abs(new.price - old.price) > 0.05 * old.price) EXECUTE FUNCTION notify_move();

-- A quote leaves the queue in the transaction that archives it. It returns once none has come for `patience`.
CREATE PROCEDURE archive_prices(patience interval) LANGUAGE plpgsql AS $$
DECLARE
  quote jsonb;
BEGIN
  LOOP
    quote := repcast.msgrecv('rabbit?queue=price.feed', timeout => patience);
    EXIT WHEN quote IS NULL;
    INSERT INTO price_history (symbol, price, message_id)
    VALUES (quote ->> 'symbol', (quote ->> 'price')::numeric, repcast.msgheader('messageid'));
    INSERT INTO prices VALUES (quote ->> 'symbol', (quote ->> 'price')::numeric)
    ON CONFLICT (symbol) DO UPDATE SET price = excluded.price;
    COMMIT;
  END LOOP;
END $$;
