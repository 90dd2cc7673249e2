import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Column } from '../sdk/columns.ts';
import { quoteName, quotePath, quoteText } from '../staging/sql.ts';
import { type Change, typedSelect } from './change.ts';
import { type Table, UNFIT } from './table.ts';

/** A flat row, with its place in the read and its `_dlt_id`. */
export interface Entry {
  readonly position: number;
  readonly id: string;
  readonly row: object;
}

/** JSON.stringify writes only a lone surrogate as an escape. Matching `\\` too keeps a literal backslash out of it. */
const LONE_SURROGATE = /\\\\|\\ud[89a-f][0-9a-f]{2}/g;

let filesMade = 0;

/** Entries for one table, as a file of JSON lines. */
class SpoolFile {
  readonly path: string;
  /** The fields that any row gives itself. */
  readonly #fields = new Set<string>();
  #longestLine = 0;
  size = 0;
  repairs = 0;

  constructor(dir: string) {
    this.path = join(dir, `${++filesMade}.ndjson`);
  }

  add(entries: readonly Entry[]): void {
    let text = '';
    for (const { position, id, row } of entries) {
      for (const field in row) this.#fields.add(field);
      const line = `{"position":${position},"id":"${id}","row":${stringify(row)}}\n`;
      this.#longestLine = Math.max(this.#longestLine, line.length);
      text += line;
    }
    if (text.includes('\\ud')) {
      text = text.replace(LONE_SURROGATE, (found) => (found.length === 2 ? found : (this.repairs++, '\uFFFD')));
    }
    appendFileSync(this.path, text, { mode: 0o600 });
    this.size += text.length;
  }

  /** Every value is read as text and converted in SQL, so one that does not fit costs only itself. */
  select(columns: readonly (readonly [string, Column])[], upTo: number): string {
    const given = new Map<string, string>();
    const containers = new Map<string, Record<string, string>>();
    const texts = columns.map(([name, { type, within, origin = name }]) => {
      const readAs = type === 'json' ? 'JSON' : 'VARCHAR';
      const places: string[] = [];
      if (this.#fields.has(name)) {
        given.set(name, readAs);
        places.push(`row.${quoteName(name)}`);
      }
      if (within !== undefined && this.#fields.has(within)) {
        given.set(within, 'JSON');
        const members = containers.get(within) ?? {};
        containers.set(within, Object.assign(members, { [origin]: readAs }));
        places.push(quoteName(`in ${within}`, origin));
      }
      return places.length > 1 ? `coalesce(${places.join(', ')})` : (places[0] ?? `null::${readAs}`);
    });
    const struct = [...given].map(([name, type]) => `${quoteName(name)} ${type}`).join(', ') || `${UNFIT} VARCHAR`;
    const opened = [...containers].map(
      ([name, members]) =>
        `, from_json(row.${quoteName(name)}, ${quoteText(JSON.stringify(members))}) as ${quoteName(`in ${name}`)}`,
    );
    const lines = `select *${opened.join('')}
      from read_json(${quotePath(this.path)}, format = 'newline_delimited', hive_partitioning = false,
        maximum_object_size = ${Math.max(2 ** 21, 3 * this.#longestLine)},
        columns = {position: 'BIGINT', id: 'VARCHAR', row: ${quoteText(`STRUCT(${struct})`)}})
      ${Number.isFinite(upTo) ? `where position <= ${upTo}` : ''}`;
    return typedSelect(lines, columns, texts);
  }
}

/** Holds what a resource has yielded on disk until it is loaded, so that memory stays flat. */
export class Spool implements Change {
  readonly only: readonly string[] | undefined;
  readonly #dir: string;
  readonly #rows = new Map<string, SpoolFile>();
  #deletes: SpoolFile | undefined;
  #upTo = Infinity;

  constructor(dir: string, only?: readonly string[]) {
    this.#dir = dir;
    this.only = only;
  }

  /** In characters. */
  get size(): number {
    return this.#files.reduce((sum, file) => sum + file.size, 0);
  }

  /** How many halves of surrogate pairs, which no database takes, were replaced by U+FFFD. */
  get repairs(): number {
    return this.#files.reduce((sum, file) => sum + file.repairs, 0);
  }

  addRows(table: string, entries: readonly Entry[]): void {
    const file = this.#rows.get(table) ?? new SpoolFile(this.#dir);
    file.add(entries);
    this.#rows.set(table, file);
  }

  addDeletes(entries: readonly Entry[]): void {
    (this.#deletes ??= new SpoolFile(this.#dir)).add(entries);
  }

  /** Leaves out all that came after a position. */
  cutAfter(position: number): void {
    this.#upTo = position;
  }

  rows(table: Table): string | undefined {
    return this.#rows.get(table.name)?.select(Object.entries(table.columns), this.#upTo);
  }

  deletes({ columns, key }: Table): string | undefined {
    return this.#deletes?.select(
      Object.entries(columns).filter(([name]) => key.includes(name)),
      this.#upTo,
    );
  }

  discard(): void {
    for (const file of this.#files) rmSync(file.path, { force: true });
  }

  get #files(): SpoolFile[] {
    return [...this.#rows.values(), ...(this.#deletes ? [this.#deletes] : [])];
  }
}

function stringify(row: object): string {
  try {
    return JSON.stringify(row);
  } catch {
    // A replacer is several times slower, so it is kept for the rows that need it.
    return JSON.stringify(row, (_, value: unknown) => (typeof value === 'bigint' ? String(value) : value));
  }
}
