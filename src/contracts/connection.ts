/** What every reader and connector is told about its entry under `connections`. */
export interface ConnectionSettings<Options> {
  readonly name: string;
  /** May hold a password, so it never goes into an error or a log. */
  readonly url: string;
  readonly options: Options;
  /** The configuration file's folder, where relative paths start. */
  readonly folder: string;
  /** How long a peer may stay silent before it counts as gone. */
  readonly timeoutMs: number;
}
