import { createReadStream, createWriteStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { messageOf, MflowError } from '../sdk/errors.ts';
import { type CsvFile, END_MARK, findLayout } from './csv-layout.ts';
import type { Spelling } from './csv-spellings.ts';
import { typeColumns } from './csv-types.ts';
import type { Connection, ResultColumn } from './database.ts';
import { quoteName } from './sql.ts';

const HEAD_LENGTH = 256 * 1024;

export interface CsvOptions extends Spelling {
  /** The file's text, in any number of pieces. */
  readonly content: Iterable<string> | AsyncIterable<string>;
  /** Where to keep a copy for DuckDB, which must be allowed to read it. The query needs it for as long as it is used. */
  readonly copyPath: string;
  /** The file as messages name it. */
  readonly shownAs: string;
  readonly delimiter?: string | undefined;
}

export interface CsvTable {
  readonly columns: readonly ResultColumn[];
  /** A SELECT that gives the typed rows, in the file's order. */
  readonly query: string;
}

/**
 * Works out how to read a CSV file as people and spreadsheets save one: with any common separator, a title above the
 * header, empty rows, and numbers and dates in local spellings. Where the file can be read in two ways, it throws.
 */
export async function readCsv(connection: Connection, options: CsvOptions): Promise<CsvTable> {
  const { copyPath: path, shownAs } = options;
  const file: CsvFile = {
    path,
    head: await copy(options.content, path),
    fault: async (code, message, hint, value) => {
      const line = value === undefined ? undefined : await lineWith(path, value);
      return new MflowError(code, message, { hint, place: { file: shownAs, line } });
    },
  };
  try {
    const layout = await findLayout(connection, file, options.delimiter);
    const columns = await typeColumns(connection, file, layout, options);
    const values = columns.map(({ name, value }) => `${value} as ${quoteName(name)}`);
    return {
      columns: columns.map(({ name, type }) => ({ name, type })),
      query: `select ${values.join(', ')} from ${layout.rows}`,
    };
  } catch (error) {
    throw malformed(error, shownAs) ?? error;
  }
}

/**
 * DuckDB's strict reader refuses mixed line endings, and drops all that follows a quote that is never closed. So it
 * gets a copy with one line ending, and with a last line that such a quote runs into. Resolves to the copy's start.
 */
async function copy(content: CsvOptions['content'], path: string): Promise<string> {
  let head = '';
  async function* pieces(): AsyncGenerator<string> {
    let endedInReturn = false;
    for await (const piece of content) {
      const text = piece.slice(endedInReturn && piece.startsWith('\n') ? 1 : 0).replace(/\r+\n|\r/g, '\n');
      endedInReturn = piece.endsWith('\r');
      head += text.slice(0, HEAD_LENGTH - head.length);
      yield text;
    }
    yield `\n"${END_MARK}"\n`;
  }
  await pipeline(pieces, createWriteStream(path, { mode: 0o600 }));
  return head;
}

/** DuckDB's own message quotes the line, which may be personal. */
function malformed(thrown: unknown, file: string): MflowError | undefined {
  const message = messageOf(thrown);
  if (!/CSV (Error|Parser)/.test(message)) return undefined;
  const place = { file, line: Number(/on Line: (\d+)/.exec(message)?.[1]) || undefined };
  const cause = /Expected Number of Columns/.test(message)
    ? 'This row has more values than the header has names.'
    : /Maximum line size/.test(message)
      ? 'This row is longer than the limit of 2 MB.'
      : 'A quoted value in this row does not end where it should.';
  const hint = 'Put a value that holds the separator or a quote in quotes, and write a quote inside it twice.';
  return new MflowError('csv_malformed', cause, { place, hint });
}

/** DuckDB does not number lines, so a message finds its line by the value that it is about. */
async function lineWith(path: string, value: string): Promise<number | undefined> {
  const input = createReadStream(path);
  let number = 0;
  try {
    for await (const line of createInterface({ input })) {
      number++;
      const at = line.indexOf(value);
      if (at >= 0 && !/[\w.]/.test(`${line[at - 1] ?? ''}${line[at + value.length] ?? ''}`)) return number;
    }
    return undefined;
  } finally {
    input.destroy();
  }
}
