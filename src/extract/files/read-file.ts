import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import type { ColumnType } from '../../sdk/columns.ts';
import type { DataFile } from '../../sdk/data-file.ts';
import { messageOf, MflowError } from '../../sdk/errors.ts';
import { readCsv } from '../../staging/csv.ts';
import type { Connection, ResultColumn } from '../../staging/database.ts';
import { quoteJsonKey, quoteName, quotePath, quoteText } from '../../staging/sql.ts';
import { SQL_TYPES } from '../../staging/streams.ts';
import { TIMESTAMP } from '../inferred-values.ts';

export interface FileField {
  /** As the file spells it. */
  readonly name: string;
  /** `exact` is a number that goes into a decimal if it fits, and is otherwise text. */
  readonly type: ColumnType | 'exact';
  /** The expression that gives its value as text. */
  readonly text: string;
}

export interface FileRows {
  /** For a FROM clause. It keeps the file's order. */
  readonly relation: string;
  readonly fields: readonly FileField[];
}

export interface Reading {
  /** Where a decoded copy may be kept until the next file is read. */
  readonly copyPath: string;
  /** A field's type, where that is settled. */
  readonly typeOf: (field: string) => ColumnType | undefined;
}

const MOST_FIELDS = 2000;

export async function readFile(connection: Connection, file: DataFile, reading: Reading): Promise<FileRows> {
  if (file.format === 'jsonl') return readJsonLines(connection, file, reading.copyPath);
  if (file.format === 'parquet') {
    const relation = `read_parquet(${quotePath(file.path)}, hive_partitioning = false)`;
    return { relation, fields: (await connection.describe(`from ${relation}`)).map(fieldOf) };
  }
  const types = (field: string): string | undefined => {
    const type = reading.typeOf(field);
    return type && SQL_TYPES[type];
  };
  const { columns, query } = await readCsv(connection, {
    ...file,
    content: decoded(file),
    copyPath: reading.copyPath,
    types,
  });
  const fields = columns
    .map(fieldOf)
    .map((field): FileField => (field.type === 'double' ? { ...field, type: 'exact' } : field));
  return { relation: `(${query})`, fields };
}

async function* decoded(file: DataFile): AsyncGenerator<string> {
  const decoder = new TextDecoder(file.encoding, { fatal: true });
  const bytes = createReadStream(file.path, { highWaterMark: 2 ** 20 });
  const chunks: AsyncIterable<Buffer> = /\.gz$/i.test(file.path) ? bytes.compose(createGunzip()) : bytes;
  try {
    for await (const chunk of chunks) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (cause) {
    if (!(cause instanceof TypeError)) throw cause;
    throw new MflowError('bad_encoding', `The file is not ${decoder.encoding} text.`, {
      hint: 'Set "encoding": utf-16 for what Windows calls Unicode, or windows-1252 for a plain CSV from Excel.',
      place: { file: file.shownAs },
    });
  }
}

function fieldOf({ name, type }: ResultColumn): FileField {
  const column = quoteName(name);
  if (/^(JSON|VARIANT|STRUCT|MAP|UNION)|]$/.test(type)) {
    return { name, type: 'json', text: `to_json(${column})::varchar` };
  }
  if (type === 'BLOB') return { name, type: 'text', text: `to_base64(${column})` };
  return {
    name,
    type: SCALAR_TYPES.find(([pattern]) => pattern.test(type))?.[1] ?? 'text',
    text: `${column}::varchar`,
  };
}

const SCALAR_TYPES: readonly (readonly [RegExp, FileField['type']])[] = [
  [/^(U?(TINYINT|SMALLINT|INTEGER)|BIGINT)$/, 'bigint'],
  [/^(DECIMAL|UBIGINT|U?HUGEINT)/, 'exact'],
  [/^(FLOAT|DOUBLE)$/, 'double'],
  [/^BOOLEAN$/, 'boolean'],
  [/^DATE$/, 'date'],
  [/^TIMESTAMP/, 'timestamp'],
];

/** Types come from every value and not from a sample, and no text is guessed to be a date unless it is ISO 8601. */
async function readJsonLines(connection: Connection, file: DataFile, copyPath: string): Promise<FileRows> {
  await pipeline(decoded(file), createWriteStream(copyPath, { mode: 0o600 }));
  const source = `${quotePath(copyPath)}, format = 'newline_delimited', hive_partitioning = false`;
  const found = await connection.all<{ name: string | null; kinds: string[] }>(
    `select case when json_type(line.json) = 'OBJECT' then key end as name, list(distinct case
        when type = 'VARCHAR' and value = '""' then 'NULL'
        when type = 'VARCHAR' and regexp_full_match(value ->> '$', ${quoteText(TIMESTAMP.source)}) then 'TIMESTAMP'
        when type in ('UBIGINT', 'DOUBLE') and regexp_full_match(value::varchar, '-?\\d+') then if(try_cast(value::varchar as bigint) is null, 'HUGEINT', 'BIGINT')
        when type in ('OBJECT', 'ARRAY') then 'JSON' else type end) as kinds
     from read_json_objects(${source}) as line, json_each(line.json)
     group by name order by min(id), name limit ${MOST_FIELDS + 1}`,
  );
  const fault = (message: string): MflowError =>
    new MflowError('file_malformed', message, {
      hint: 'Write one JSON object on each line.',
      place: { file: file.shownAs },
    });
  if (found.length > MOST_FIELDS) throw fault(`The file has more than ${MOST_FIELDS} fields.`);
  if (found.some(({ name }) => name === null)) throw fault('A line holds something other than an object.');

  const fields = found.map(({ name, kinds }, n): FileField => {
    const type = commonType(kinds.filter((kind) => kind !== 'NULL').map((type) => fieldOf({ name: '', type }).type));
    const cell = `cells[${n + 1}]`;
    return { name: name ?? '', type, text: type === 'json' ? `nullif(${cell}::varchar, 'null')` : `(${cell} ->> '$')` };
  });
  const keys = `[${fields.map(({ name }) => quoteJsonKey(name)).join(', ')}]::varchar[]`;
  return { relation: `(select json_extract(json, ${keys}) as cells from read_json_objects(${source}))`, fields };
}

/** The one type that holds the values of all these. */
export function commonType(types: readonly FileField['type'][]): FileField['type'] {
  const within = (...family: FileField['type'][]): boolean => types.every((type) => family.includes(type));
  if (new Set(types).size <= 1) return types[0] ?? 'text';
  if (within('bigint', 'double')) return 'double';
  if (within('bigint', 'double', 'decimal', 'exact')) return 'exact';
  return within('date', 'timestamp') ? 'timestamp' : 'text';
}

/** DuckDB's messages may quote a line of the file, which may be personal. */
export function unreadable(cause: unknown, file: DataFile): unknown {
  if (cause instanceof MflowError || /No space left|ENOSPC|Out of Memory/i.test(messageOf(cause))) return cause;
  const reason = messageOf(cause).split('\n')[0] ?? '';
  const line = Number(/in line (\d+)/.exec(reason)?.[1]) || undefined;
  const message = /Malformed JSON/.test(reason)
    ? 'A line is not one whole JSON value.'
    : `The file cannot be read as ${file.format}: ${reason}`;
  return new MflowError('file_malformed', message, { place: { file: file.shownAs, line }, cause });
}
