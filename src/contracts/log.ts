export interface Log {
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
  /** A log whose lines also carry `fields`. */
  child(fields: Readonly<Record<string, string>>): Log;
}
