/** A table's columns, and the values of its row number `n`, in one database's SQL. */
export interface Layout {
  readonly columns: string;
  readonly values: string;
}

export const POSTGRES_ORDERS: Layout = {
  columns: `id bigint PRIMARY KEY, customer int, item text, quantity int, price numeric(10, 2),
    region varchar(8), is_paid boolean, ordered_at timestamptz, due date, note text`,
  values: `n, n % 50000, 'item ' || n % 997, n % 9, n % 10000 / 100.0, 'EU-' || n % 7, n % 2 = 0,
    now(), current_date, md5(n::text)`,
};

export const MYSQL_ORDERS: Layout = {
  columns: `id bigint PRIMARY KEY, customer int, item varchar(40), quantity int, price decimal(10, 2),
    region varchar(8), is_paid boolean, ordered_at datetime(6), due date, note varchar(80)`,
  values: `n, n % 50000, concat('item ', n % 997), n % 9, n % 10000 / 100.0, concat('EU-', n % 7), n % 2 = 0,
    now(6), current_date, md5(n)`,
};

const FURTHER_COLUMNS = Array.from({ length: 90 }, (_, index) =>
  index % 2 === 0
    ? { column: `text_${index} text`, value: `md5((n + ${index})::text)` }
    : { column: `number_${index} int`, value: `n + ${index}` },
);

/** 100 columns and nearly 2 kB, just short of where PostgreSQL would compress values or move them out of the row. */
export const POSTGRES_WIDE: Layout = {
  columns: [POSTGRES_ORDERS.columns, ...FURTHER_COLUMNS.map(({ column }) => column)].join(", "),
  values: [POSTGRES_ORDERS.values, ...FURTHER_COLUMNS.map(({ value }) => value)].join(", "),
};
