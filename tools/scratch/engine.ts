/** One connection. */
export interface Session {
  /** Runs any number of statements, and returns the last one's rows. */
  query(sql: string): Promise<unknown[]>;
  end(): Promise<void>;
}

/** Runs SQL from outside the scratch database. */
export type Administer = <Row>(sql: string) => Promise<Row[]>;

/** What a scratch database needs from its kind of server. */
export interface Engine {
  connect(url: string, onLost: () => void): Promise<Session>;
  /** Drops the database, whatever still uses it. */
  drop(name: string, administer: Administer): Promise<void>;
}
