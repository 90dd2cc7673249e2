import { createReadStream, createWriteStream } from 'node:fs';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import type { ColumnType } from '../../sdk/columns.ts';
import type { DataFile } from '../../sdk/data-file.ts';
import { explainExhaustion, messageOf, MflowError } from '../../sdk/errors.ts';
import { readCsv } from '../../staging/csv.ts';
import type { Connection } from '../../staging/database.ts';
import { quotePath } from '../../staging/sql.ts';
import { SQL_TYPES } from '../../staging/streams.ts';
import { fieldOf, type FileField, type FileRows } from './fields.ts';
import { readJsonLines } from './json-lines.ts';

export interface Reading {
  /** Where a decoded copy may be kept until the next file is read. */
  readonly copyPath: string;
  /** A field's type, where that is settled. */
  readonly typeOf: (field: string) => ColumnType | undefined;
}

export async function readFile(connection: Connection, file: DataFile, reading: Reading): Promise<FileRows> {
  if (file.format === 'jsonl') {
    await pipeline(decoded(file), createWriteStream(reading.copyPath, { mode: 0o600 }));
    return readJsonLines(connection, reading.copyPath, file.shownAs);
  }
  if (file.format === 'parquet') {
    const relation = `read_parquet(${quotePath(file.path)}, hive_partitioning = false)`;
    return { relation, fields: (await connection.describe(`from ${relation}`)).map(fieldOf) };
  }
  const typeOf = (field: string): string | undefined => {
    const type = reading.typeOf(field);
    return type && SQL_TYPES[type];
  };
  const { columns, query } = await readCsv(connection, {
    ...file,
    content: decoded(file),
    copyPath: reading.copyPath,
    typeOf,
  });
  const fields = columns
    .map(fieldOf)
    .map((field): FileField => (field.type === 'double' ? { ...field, type: 'exact' } : field));
  return { relation: `(${query})`, fields };
}

async function* decoded(file: DataFile): AsyncGenerator<string> {
  const decoder = new TextDecoder(file.encoding, { fatal: true });
  const bytes = createReadStream(file.path, { highWaterMark: 2 ** 20 });
  const chunks: AsyncIterable<Buffer> = /\.gz$/i.test(file.path) ? bytes.compose<Duplex>(createGunzip()) : bytes;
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

export function unreadable(cause: unknown, file: DataFile): unknown {
  const explained = explainExhaustion(cause);
  if (explained instanceof MflowError) return explained;
  const message = `The file cannot be read as ${file.format}: ${messageOf(cause).split('\n')[0]}`;
  return new MflowError('file_malformed', message, { place: { file: file.shownAs }, cause });
}
