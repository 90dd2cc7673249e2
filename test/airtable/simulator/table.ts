import type { Base } from './base.ts';
import { storedValue } from './cells.ts';
import { newId } from './ids.ts';
import { refuse } from './refusal.ts';

export interface Field {
  id: string;
  name: string;
  type: string;
  options: { choices?: { id: string; name: string }[]; [option: string]: unknown };
  /** Locked against edits, which the schema does not show. */
  locked?: boolean;
}

/** A field's type, or its type with Airtable's options. `choices` are names, and `linkTo` is a table's name. */
export type FieldSpec =
  string | { type: string; choices?: string[]; linkTo?: string; inverse?: string; [option: string]: unknown };

export interface StoredRecord {
  id: string;
  createdTime: string;
  /** By field id, without the empty ones. */
  cells: Map<string, unknown>;
}

/** Cells that have passed their fields' checks. */
export type Change = Map<Field, unknown>;

const DEFAULT_OPTIONS: Record<string, object> = {
  number: { precision: 2 },
  percent: { precision: 0 },
  currency: { precision: 2, symbol: '$' },
  duration: { durationFormat: 'h:mm' },
  rating: { max: 5, icon: 'star', color: 'yellowBright' },
  checkbox: { icon: 'check', color: 'greenBright' },
  date: { dateFormat: { name: 'iso', format: 'YYYY-MM-DD' } },
  dateTime: { dateFormat: { name: 'iso' }, timeFormat: { name: '24hour' }, timeZone: 'utc' },
};

/** One table. `insert`, `edit`, `remove` and `rows` act as a person in Airtable's own screens would: they cost no call. */
export class Table {
  readonly id = newId('tbl');
  readonly view = { id: newId('viw'), name: 'Grid view', type: 'grid' };
  readonly base: Base;
  readonly fields: Field[] = [];
  readonly records = new Map<string, StoredRecord>();
  name: string;
  /** Locked against edits, which the schema does not show. */
  locked = false;
  /** Lookups by some fields' values, kept current so that an upsert does not read the whole table. */
  readonly #indexes = new Map<string, { keyOf(cells: Map<string, unknown>): string; ids: Map<string, Set<string>> }>();

  constructor(base: Base, name: string) {
    this.base = base;
    this.name = name;
  }

  addField(name: string, spec: FieldSpec) {
    const { type, choices, linkTo, inverse, ...given } = typeof spec === 'string' ? { type: spec } : spec;
    const field: Field = { id: newId('fld'), name, type, options: { ...DEFAULT_OPTIONS[type], ...given } };
    this.fields.push(field);
    if (/Selects?$/.test(type)) field.options.choices = (choices ?? []).map((name) => ({ id: newId('sel'), name }));
    if (linkTo) {
      const linked = this.base.table(linkTo);
      field.options = { isReversed: false, prefersSingleRecordLink: false, linkedTableId: linked.id, ...given };
      if (inverse) {
        const back = linked.addField(inverse, { type, linkTo: this.name, inverseLinkFieldId: field.id });
        field.options.inverseLinkFieldId = back.id;
      }
    }
    return field;
  }

  field(nameOrId: string) {
    const field = this.fields.find(({ id, name }) => id === nameOrId || name === nameOrId);
    if (!field) throw refuse(422, 'UNKNOWN_FIELD_NAME', `Unknown field name: "${nameOrId}"`);
    return field;
  }

  insert(fields: object) {
    return this.write(undefined, this.check(fields)).id;
  }

  edit(id: string, fields: object) {
    this.write(this.records.get(id), this.check(fields));
  }

  /** Deletes a record, and with it every link to it. */
  remove(id: string) {
    this.#index(this.records.get(id), 'delete');
    this.records.delete(id);
    for (const table of this.base.tables) {
      for (const field of table.fields.filter(({ options }) => options.linkedTableId === this.id)) {
        for (const record of table.records.values()) setLink(record, field.id, id, false);
      }
    }
  }

  /** Every record's cells by field name, with its id as `$id`, oldest first. */
  rows(): Record<string, unknown>[] {
    return [...this.records.values()].map((record) => ({ $id: record.id, ...this.show(record).fields }));
  }

  /** The id of the first record with this value in a field. */
  idOf(field: string, value: unknown): string {
    return this.rows().find((row) => row[field] === value)?.$id;
  }

  check(fields: object): Change {
    return new Map(
      Object.entries(fields).map(([name, value]) => {
        const field = this.field(name);
        return [field, storedValue(field, value, this.base)];
      }),
    );
  }

  /** Changes a record, or creates one. */
  write(existing: StoredRecord | undefined, change: Change) {
    const record = existing ?? { id: newId('rec'), createdTime: new Date().toISOString(), cells: new Map() };
    this.#index(existing, 'delete');
    this.records.set(record.id, record);
    for (const [field, value] of change) {
      if (field.options.inverseLinkFieldId) this.#linkBack(record, field, (value ?? []) as string[]);
      if (value === undefined) record.cells.delete(field.id);
      else record.cells.set(field.id, value);
    }
    this.#index(record, 'add');
    return record;
  }

  /** The text by which records match on some fields. */
  matchKey(on: Field[], valueOf: (field: Field) => unknown, folds = this.base.settings.foldsKeys) {
    const fold = (value: unknown) =>
      folds && typeof value === 'string' ? value.trim().normalize().toLowerCase() : value;
    return JSON.stringify(on.map((field) => fold(valueOf(field))));
  }

  matching(on: Field[], key: string) {
    const folds = this.base.settings.foldsKeys;
    const name = `${folds} ${on.map(({ id }) => id)}`;
    if (!this.#indexes.has(name)) {
      this.#indexes.set(name, {
        keyOf: (cells) => this.matchKey(on, ({ id }) => cells.get(id), folds),
        ids: new Map(),
      });
      for (const record of this.records.values()) this.#index(record, 'add');
    }
    return [...(this.#indexes.get(name).ids.get(key) ?? [])].map((id) => this.records.get(id));
  }

  show(record: StoredRecord, byId = false, fields = this.fields) {
    const isShown = (value: unknown) => value !== undefined && !(value === 0 && this.base.settings.omitsZero);
    const shown = fields.filter(({ id }) => isShown(record.cells.get(id)));
    return {
      id: record.id,
      createdTime: record.createdTime,
      fields: Object.fromEntries(shown.map(({ id, name }) => [byId ? id : name, record.cells.get(id)])),
    };
  }

  describe() {
    const fields = this.fields.map(({ id, name, type, options }) => ({
      id,
      name,
      type,
      options: Object.keys(options).length > 0 ? options : undefined,
    }));
    return { id: this.id, name: this.name, primaryFieldId: fields[0]?.id, fields, views: [this.view] };
  }

  #index(record: StoredRecord | undefined, action: 'add' | 'delete') {
    if (!record) return;
    for (const { keyOf, ids } of this.#indexes.values()) {
      const key = keyOf(record.cells);
      if (!ids.has(key)) ids.set(key, new Set());
      ids.get(key)[action](record.id);
    }
  }

  #linkBack(record: StoredRecord, field: Field, wanted: string[]) {
    const linked = this.base.table(field.options.linkedTableId);
    for (const id of [...((record.cells.get(field.id) ?? []) as string[]), ...wanted]) {
      setLink(linked.records.get(id), field.options.inverseLinkFieldId, record.id, wanted.includes(id));
    }
  }
}

function setLink(record: StoredRecord | undefined, fieldId: string, target: string, isLinked: boolean) {
  const links = (record?.cells.get(fieldId) ?? []) as string[];
  if (!record || links.includes(target) === isLinked) return;
  const next = isLinked ? [...links, target] : links.filter((id) => id !== target);
  if (next.length > 0) record.cells.set(fieldId, next);
  else record.cells.delete(fieldId);
}
