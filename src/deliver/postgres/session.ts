import { createWriteStream } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { from as copyFrom, to as copyTo } from 'pg-copy-streams';
import type { TableMapping } from '../../project/project.ts';
import { quoteText } from '../../staging/sql.ts';
import type { DestinationContext } from '../destination.ts';
import { explain } from './errors.ts';

const CHUNK_BYTES = 1 << 20;
const POLL_MS = 5;
const LONGEST_ROW_BYTES = 2 * 1024 * 1024;

/** One connection to the server. Rows pass between it and DuckDB as CSV bytes, which JavaScript never parses. */
export class Session {
  readonly context: DestinationContext;
  readonly #client: pg.Client;
  readonly #spool: string;
  #isLost = false;

  constructor(client: pg.Client, context: DestinationContext) {
    this.context = context;
    this.#client = client;
    this.#spool = join(context.spoolDir, 'postgres.csv');
    client.on('error', () => (this.#isLost = true));
    context.signal.addEventListener('abort', this.#hangUp);
  }

  /** Names the server, with no secret. */
  get address(): string {
    return `${this.#client.host}:${this.#client.port}/${this.#client.database}`;
  }

  /** The rows of the last statement. */
  async all<Row>(sql: string, parameters?: unknown[]): Promise<Row[]> {
    return ([await this.#client.query(sql, parameters)].flat().at(-1)?.rows ?? []) as Row[];
  }

  /** Resolves to the number of rows changed. */
  async run(sql: string): Promise<number> {
    return (await this.#client.query(sql)).rowCount ?? 0;
  }

  /** Runs `work`, and explains what the driver throws. */
  async explained<Result>(work: () => Promise<Result>, mapping?: TableMapping): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      throw this.explain(error, mapping);
    }
  }

  explain(error: unknown, mapping?: TableMapping): unknown {
    return explain(this.context.name, error, this.#isLost, mapping);
  }

  /**
   * Copies the rows of a DuckDB query into `target`, a table with its column list. The server reads the file while
   * DuckDB is still writing it. `onShare` hears what part of the rows has been sent, once that is known.
   */
  async copyIn(target: string, query: string, onShare?: (share: number) => void): Promise<number> {
    const file = await open(this.#spool, 'w+', 0o600);
    let isWritten = false;
    // Every value is quoted, since a line of just \. would end the data.
    const writing = this.context.connection
      .run(`copy (${query}) to ${quoteText(this.#spool)} (format csv, header false, force_quote *, use_tmp_file false)`)
      .finally(() => (isWritten = true));
    const settled = writing.catch(() => undefined);
    async function* follow(): AsyncGenerator<Buffer> {
      for (let position = 0; ;) {
        const wasWritten = isWritten;
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, position);
        position += bytesRead;
        if (bytesRead > 0) yield buffer.subarray(0, bytesRead);
        else if (wasWritten) return void (await writing);
        else await Promise.race([settled, sleep(POLL_MS)]);
        if (wasWritten) onShare?.(position / (await file.stat()).size);
      }
    }
    try {
      const sink = this.#client.query(copyFrom(`copy ${target} from stdin (format csv)`));
      await pipeline(follow, sink);
      return sink.rowCount;
    } finally {
      await settled;
      await file.close();
      await rm(this.#spool);
    }
  }

  /** Runs a query on the server, and lends its rows as a DuckDB relation of text columns called `names`. */
  async copyOut(query: string, names: readonly string[], use: (relation: string) => Promise<unknown>): Promise<void> {
    let [longest, sinceBreak] = [0, 0];
    try {
      const source = this.#client.query(copyTo(`copy (${query}) to stdout (format csv)`));
      // The server sends a row a message, and the driver passes a long one on in pieces, of which only the last ends a line.
      source.on('data', (chunk: Buffer) => {
        longest = Math.max(longest, (sinceBreak += chunk.length));
        if (chunk.at(-1) === 0x0a) sinceBreak = 0;
      });
      await pipeline(source, createWriteStream(this.#spool, { mode: 0o600, highWaterMark: CHUNK_BYTES }));
      const columns = names.map((name) => `${name}: 'VARCHAR'`).join(', ');
      await use(
        `read_csv(${quoteText(this.#spool)}, auto_detect = false, header = false, delim = ',', quote = '"', escape = '"',
           new_line = '\\n', allow_quoted_nulls = false, max_line_size = ${Math.max(LONGEST_ROW_BYTES, longest * 2)}, columns = {${columns}})`,
      );
    } finally {
      await rm(this.#spool, { force: true });
    }
  }

  async close(): Promise<void> {
    this.context.signal.removeEventListener('abort', this.#hangUp);
    await this.#client.end();
  }

  /** The server rolls back what a lost connection had begun. */
  readonly #hangUp = (): void => void this.#client.connection.stream.destroy();
}
