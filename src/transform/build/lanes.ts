import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import type { Connection, Database } from '../../staging/database.ts';
import { reportPositions } from '../sql/run.ts';

/** Node gives native work four threads, so more statements than that would only queue. */
const MOST_AT_ONCE = 4;
/** An interrupt that comes between two statements is lost, so it is repeated. */
const INTERRUPT_EVERY_MS = 50;

type Work<Result> = (connection: Connection) => Promise<Result>;

/** Shares a database among models that build at the same time. */
export class Lanes {
  readonly #database: Database;
  readonly #main: Connection;
  readonly #signal: AbortSignal;
  readonly #spent = new Map<string, number>();
  readonly #idle: Connection[] = [];
  readonly #inParallel = pLimit(Math.min(MOST_AT_ONCE, availableParallelism()));
  readonly #inTurn = pLimit(1);
  /** What the main connection's open transaction holds. */
  #uncommitted: Work<unknown>[] = [];
  /** A worker has finished since that transaction began, which cannot see what it wrote. */
  #isBehind = false;
  /** Work that was reported done has been lost. */
  #loss: { readonly error: unknown } | undefined;
  #width = 0;

  constructor(database: Database, main: Connection, signal: AbortSignal) {
    this.#signal = signal;
    this.#database = database;
    this.#main = main;
  }

  /** Lends a connection that sees all work done so far. The signal interrupts it. */
  parallel<Result>(subject: string, work: Work<Result>): Promise<Result> {
    return this.#inParallel(async () => {
      await this.alone(() => Promise.resolve());
      const connection = this.#idle.pop() ?? (await this.#connect());
      const watch = setInterval(() => this.#signal.aborted && connection.raw.interrupt(), INTERRUPT_EVERY_MS);
      try {
        this.#signal.throwIfAborted();
        return await this.#timed(subject, work, connection);
      } finally {
        clearInterval(watch);
        this.#isBehind = true;
        this.#idle.push(connection);
      }
    });
  }

  /** Lends the main connection, with all work done so far committed. It is never interrupted. */
  alone<Result>(work: Work<Result>): Promise<Result> {
    return this.#inTurn(async () => {
      await this.#commit();
      return work(this.#main);
    });
  }

  /**
   * Does quick, repeatable work, such as creating a view, in a transaction that it shares with its like. The commit,
   * which waits for the disk and costs more than the work, is put off until something else needs the result.
   */
  batched(subject: string, work: Work<unknown>): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#isBehind) await this.#commit();
      this.#isBehind = false;
      if (this.#uncommitted.length === 0) await this.#main.run('begin');
      try {
        await this.#timed(subject, work, this.#main);
        this.#uncommitted.push(work);
      } catch (error) {
        // An error ends the whole transaction, so the work before it is done again.
        await this.#guard(async (earlier) => {
          await this.#main.run('rollback');
          await this.#main.transaction(async () => {
            for (const redo of earlier) await redo(this.#main);
          });
        });
        throw error;
      }
    });
  }

  /** Has memory set aside while a table of this many columns is written beside the others. */
  async withRoom<Result>(connection: Connection, columns: number, work: () => Promise<Result>): Promise<Result> {
    this.#width += columns;
    try {
      await this.#database.allowWidth(connection, this.#width);
      return await work();
    } finally {
      this.#width -= columns;
    }
  }

  /** The milliseconds that work on a subject has taken, without its waits for a connection. */
  spentOn(subject: string): number {
    return this.#spent.get(subject) ?? 0;
  }

  async #timed<Result>(subject: string, work: Work<Result>, connection: Connection): Promise<Result> {
    const began = performance.now();
    try {
      return await work(connection);
    } finally {
      this.#spent.set(subject, this.spentOn(subject) + performance.now() - began);
    }
  }

  async #commit(): Promise<void> {
    if (this.#loss) throw this.#loss.error;
    if (this.#uncommitted.length > 0) await this.#guard(() => this.#main.run('commit'));
  }

  async #guard(save: (uncommitted: readonly Work<unknown>[]) => Promise<unknown>): Promise<void> {
    try {
      await save(this.#uncommitted.splice(0));
    } catch (error) {
      this.#loss = { error };
      throw error;
    }
  }

  async #connect(): Promise<Connection> {
    const connection = await this.#database.connect();
    await reportPositions(connection);
    return connection;
  }
}
