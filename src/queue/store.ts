import { accessSync, closeSync, constants, existsSync, mkdirSync, openSync, statfsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";
import { messageOf, RepcastError } from "../model/errors.js";
import { UPGRADE, VIEWS_OF_FORMAT_1 } from "./migration.js";
import { FORMAT_VERSION, SCHEMA } from "./schema.js";

const FILE_NAME = "queue.db";
const PAGE_BYTES = 8192;

/** Explains a failure of the file system or of SQLite. Any other error is returned as it is. */
export function storageError(error: unknown, folder: string): unknown {
  if (!(error instanceof Error && "code" in error)) return error;
  const problem = `the queue in ${folder} cannot be used: ${messageOf(error)}`;
  const code = String(error.code);
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) {
    return new RepcastError("integrity", problem, "Keep the folder, and see Recovery in docs/queue.md.");
  }
  if (/^(SQLITE_(FULL|IOERR|BUSY)|ENOSPC)/.test(code)) {
    return new RepcastError("transient", problem, "Make room on its disk, and keep queue.maxSize below what is free.");
  }
  return new RepcastError("setup", problem, "Run as the user who owns it, or set data to another folder.");
}

/** Throws if this user cannot tell, since a folder that is closed to it is not an empty one. */
export function holds(folder: string, name: string): boolean {
  try {
    return statSync(join(folder, name), { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    throw storageError(error, folder);
  }
}

/** Throws if an agent could not keep its queue in `folder`, and creates nothing. */
export function requireWritable(folder: string): void {
  let nearest = folder;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    // The dot fails where a file stands in a folder's place.
    accessSync(`${nearest}/.`, constants.W_OK);
  } catch (error) {
    throw storageError(error, folder);
  }
}

/** Makes a file that only its owner can read. SQLite gives its side files the same mode. */
export function createPrivately(folder: string, name: string): string {
  const path = join(folder, name);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // Closing any descriptor of a file drops this process's locks on it, so an existing file is left alone.
  if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));
  return path;
}

/** The queue's SQLite file. No statement stays open between calls, so a reader never holds up a checkpoint. */
export class Store {
  private readonly statements = new Map<string, Database.Statement>();

  private constructor(
    readonly folder: string,
    private readonly database: Database.Database,
  ) {}

  /** For the holder of the folder's lock. */
  static forWriting(folder: string): Store {
    const store = Store.open(folder, () => new Database(createPrivately(folder, FILE_NAME)));
    const version = store.formatVersion();
    const isNew = version === 0;
    if (isNew) store.execute(`PRAGMA page_size = ${PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL`);
    store.execute(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = ${2 ** 25}`);
    // A chunk is written once and read about once, so a larger cache would only hold memory.
    store.execute("PRAGMA cache_size = -2048");
    if (version < FORMAT_VERSION)
      store.transaction(() => store.execute(`${isNew ? SCHEMA : UPGRADE} PRAGMA user_version = ${FORMAT_VERSION}`));
    return store;
  }

  /** Undefined if no agent has run in `folder` yet. */
  static forReading(folder: string): Store | undefined {
    if (!holds(folder, FILE_NAME)) return undefined;
    const store = Store.open(folder, () => new Database(join(folder, FILE_NAME), { readonly: true }));
    const version = store.formatVersion();
    if (version === 1) store.execute(VIEWS_OF_FORMAT_1);
    if (version > 0) return store;
    store.close();
    return undefined;
  }

  private static open(folder: string, connect: () => Database.Database): Store {
    try {
      return new Store(folder, connect());
    } catch (error) {
      throw storageError(error, folder);
    }
  }

  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.explaining(() => this.prepared(sql).get(...values) as Row | undefined);
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.explaining(() => this.prepared(sql).all(...values) as Row[]);
  }

  /** The single number that a query gives, or undefined for NULL or no row. */
  number(sql: string, ...values: unknown[]): number | undefined {
    return Object.values(this.get<Record<string, number | null>>(sql, ...values) ?? {})[0] ?? undefined;
  }

  run(sql: string, ...values: unknown[]): { changes: number; id: number } {
    const { changes, lastInsertRowid } = this.explaining(() => this.prepared(sql).run(...values));
    return { changes, id: Number(lastInsertRowid) };
  }

  execute(sql: string): void {
    this.explaining(() => this.database.exec(sql));
  }

  /** When it returns, what `work` wrote is synced. */
  transaction<Result>(work: () => Result): Result {
    return this.explaining(this.database.transaction(work));
  }

  /** The id of `value` in a table of JSON documents, where it is added if it is new. */
  intern(table: "shapes" | "recipes", value: unknown): number {
    const json = JSON.stringify(value);
    const known = this.number(`SELECT id FROM ${table} WHERE json = ?`, json);
    return known ?? this.run(`INSERT INTO ${table} (json) VALUES (?)`, json).id;
  }

  interned<Value>(table: "shapes" | "recipes", id: number): Value {
    const row = this.get<{ json: string }>(`SELECT json FROM ${table} WHERE id = ?`, id);
    if (!row) throw this.damage(`entry ${id} of its ${table} is missing`);
    return JSON.parse(row.json) as Value;
  }

  damage(problem: string): RepcastError {
    const remedy = "Keep the folder, and see Recovery in docs/queue.md.";
    return new RepcastError("integrity", `the queue in ${this.folder} is damaged: ${problem}`, remedy);
  }

  get freeBytes(): number {
    return (this.number("PRAGMA freelist_count") ?? 0) * PAGE_BYTES;
  }

  get usedBytes(): number {
    return (this.number("PRAGMA page_count") ?? 0) * PAGE_BYTES - this.freeBytes;
  }

  /** How large the content could grow before the disk is full. */
  get capacityBytes(): number {
    const { bavail, bsize } = this.explaining(() => statfsSync(this.folder));
    return this.usedBytes + this.freeBytes + bavail * bsize;
  }

  /** Gives up to `bytes` of free pages back to the file system. */
  shrink(bytes: number): void {
    this.execute(`PRAGMA incremental_vacuum(${Math.ceil(bytes / PAGE_BYTES)})`);
  }

  close(): void {
    this.database.close();
  }

  private formatVersion(): number {
    const version = this.number("PRAGMA user_version") ?? 0;
    if (version <= FORMAT_VERSION) return version;
    const problem = `the queue in ${this.folder} has format ${version}, and this Repcast reads up to ${FORMAT_VERSION}`;
    throw new RepcastError("setup", problem, "Run the newer Repcast that wrote it.");
  }

  private prepared(sql: string): Database.Statement {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  private explaining<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw storageError(error, this.folder);
    }
  }
}
