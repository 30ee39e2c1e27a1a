CREATE TABLE orders (id integer PRIMARY KEY, customer text NOT NULL, total numeric(10, 2) NOT NULL, status text NOT NULL);
-- update.hbs compares the new status with the old, which the log holds only with this setting.
ALTER TABLE orders REPLICA IDENTITY FULL;
INSERT INTO orders VALUES (7, 'Smith & Sons', 19.90, 'new');
