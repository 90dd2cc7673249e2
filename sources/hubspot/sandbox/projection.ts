import { requireScope } from './call.ts';
import type { Value } from './fields.ts';
import { isCustom } from './object-types.ts';
import type { Portal } from './portal.ts';
import { Recent } from './recent.ts';
import { invalid } from './replies.ts';
import { isReadable, valueOf, type Block, type Field, type Version } from './schema.ts';
import type { Table } from './table.ts';
import { iso } from './time.ts';

interface Column {
  readonly field: Field;
  /** The JSON before a value, and the whole entry when there is none. */
  readonly key: string;
  readonly empty: string;
}

/** The requested columns of one block of custom properties, with their JSON for each variant met so far. */
interface BlockColumns {
  readonly columns: Column[];
  readonly variants: (Buffer | undefined)[];
}

// eslint-disable-next-line no-control-regex -- these are the characters that JSON escapes
const NEEDS_ESCAPE = /["\\\u0000-\u001f\ud800-\udfff]/;
const quote = (value: string): string => (NEEDS_ESCAPE.test(value) ? JSON.stringify(value) : `"${value}"`);

function entries(record: Version, columns: readonly Column[]): string {
  let text = '';
  for (const { field, key, empty } of columns) {
    const value: Value = valueOf(record, field);
    text += value === null ? empty : key + quote(value);
  }
  return text;
}

/** Writes records as JSON with one list of properties. The same list is asked for on every page, so it is kept. */
export class Projection {
  readonly sensitive: readonly Field[];
  readonly #portal: Portal;
  readonly #urlStart: string;
  readonly #single: Column[] = [];
  readonly #blocks = new Map<Block, BlockColumns>();

  constructor(portal: Portal, { schema, type }: Table, names: readonly string[]) {
    const named = (names.length > 0 ? names : type.defaults).flatMap((name) => schema.find(name) ?? []);
    const fields = [...new Set([schema.created, schema.modified, ...named])].filter((field) => field !== schema.id);
    for (const field of fields) {
      const key = `,${JSON.stringify(field.definition.name)}:`;
      const column = { field, key, empty: portal.switches.omitNulls ? '' : `${key}null` };
      if (!field.block) this.#single.push(column);
      else if (this.#blocks.has(field.block)) this.#blocks.get(field.block)?.columns.push(column);
      else this.#blocks.set(field.block, { columns: [column], variants: [] });
    }
    this.sensitive = fields.filter((field) => !isReadable(field));
    this.#portal = portal;
    this.#urlStart = `https://app.hubspot.com/contacts/${portal.id}/record/${type.typeId}/`;
  }

  /** The records joined by commas, between `before` and `after`. `extras` gives further members of a record. */
  write(before: string, records: readonly Version[], after: string, extras?: (record: Version) => object): Buffer {
    const parts: Buffer[] = [];
    let text = before;
    records.forEach((record, position) => {
      const id = String(record.id);
      text += `${position ? ',' : ''}{"id":"${id}","properties":{"hs_object_id":"${id}"${entries(record, this.#single)}`;
      for (const [block, { columns, variants }] of this.#blocks) {
        if (record.row < 0 || (record.edits && [...record.edits.keys()].some((field) => field.block === block))) {
          text += entries(record, columns);
          continue;
        }
        if (text) parts.push(Buffer.from(text));
        text = '';
        parts.push((variants[block(record.row)] ??= Buffer.from(entries(record, columns))));
      }
      const more = extras ? JSON.stringify(extras(record)).slice(1, -1) : '';
      text += `},${this.#times(record)},"url":"${this.#urlStart}${id}"${more && ','}${more}}`;
    });
    parts.push(Buffer.from(text + after));
    return Buffer.concat(parts);
  }

  #times({ createdAt, updatedAt, archivedAt }: Version): string {
    const archived = archivedAt === undefined ? 'false' : `true,"archivedAt":"${iso(archivedAt)}"`;
    const updated = iso(updatedAt + this.#portal.switches.updatedAtOffsetMs);
    return `"createdAt":"${iso(createdAt)}","updatedAt":"${updated}","archived":${archived}`;
  }
}

const kept = new WeakMap<Table, Recent<Projection>>();

/** Naming a sensitive property without its scope fails the whole request. */
export function requireSensitiveScopes(portal: Portal, { type }: Table, fields: readonly Field[]): void {
  for (const { definition } of fields.filter((field) => !isReadable(field))) {
    requireScope(portal, [`crm.objects.${isCustom(type) ? 'custom' : type.name}.${definition.dataSensitivity}.read`]);
  }
}

/** Unknown names are dropped, and no names at all means the object's defaults. */
export function project(portal: Portal, table: Table, names: readonly string[]): Projection {
  const { propertyLimit, omitNulls } = portal.switches;
  if (names.length > (propertyLimit ?? Infinity)) throw invalid('Too many properties were requested.');
  const recent = kept.get(table) ?? new Recent();
  kept.set(table, recent);
  const key = `${table.schema.revision} ${omitNulls} ${names.join()}`;
  const projection = recent.get(key, () => new Projection(portal, table, names));
  requireSensitiveScopes(portal, table, projection.sensitive);
  return projection;
}
