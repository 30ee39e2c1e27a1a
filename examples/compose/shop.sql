CREATE TABLE orders (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  item text NOT NULL,
  quantity integer NOT NULL DEFAULT 1
);

-- Logs whole old rows, so that a message shows every value before and after a change.
ALTER TABLE orders REPLICA IDENTITY FULL;
