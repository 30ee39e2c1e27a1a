CREATE TABLE orders (
  id integer AUTO_INCREMENT PRIMARY KEY,
  item text NOT NULL,
  quantity integer NOT NULL DEFAULT 1
);
