import { rowFilter } from '../../src/sdk/index.ts';
import type { CrmRecord, Endpoints } from './endpoints.ts';
import { conditionFilter, type Filter } from './filters.ts';
import type { Settings } from './options.ts';
import { columnsOf, type Property, type PropertySet } from './properties.ts';
import { rowMaker } from './rows.ts';
import { timeOf } from './values.ts';

/** A stream's settings, checked against the account's properties of the moment. */
export class Selection {
  readonly endpoints: Endpoints;
  readonly defined: PropertySet;
  readonly settings: Settings;
  /** HubSpot's time before any record was read. */
  readonly startedAt: number;
  readonly properties: readonly Property[];
  /** The property that `start`, `end` and the cursor go by. Its value is a record's stamp. */
  readonly cursor: Property;
  readonly where: readonly Filter[];

  constructor(endpoints: Endpoints, defined: PropertySet, settings: Settings) {
    this.endpoints = endpoints;
    this.defined = defined;
    this.settings = settings;
    this.startedAt = endpoints.api.now;
    this.properties = defined.select(settings);
    this.cursor = defined.cursor(settings);
    this.where = settings.where.map((condition) => conditionFilter(condition, defined));
  }

  /** The names to request for these properties, with the cursor's first. */
  namesOf(properties: readonly Property[]): string[] {
    const names = new Set([this.cursor, ...properties].map(({ name }) => name));
    return [...names].filter((name) => name === this.cursor.name || !this.defined.absent.has(name));
  }

  stampOf(record: CrmRecord): number | undefined {
    return timeOf(record.properties[this.cursor.name]);
  }

  /** The ids of those records whose own values, read afresh, do not meet `where`. */
  async failing(ids: readonly string[]): Promise<Set<string>> {
    const conditions = this.settings.where;
    const tested = conditions.map(({ field }) => this.defined.named(field));
    const byColumn = conditions.map((it) => ({ ...it, field: this.defined.named(it.field).column }));
    const meets = rowFilter(this.endpoints.type.name, columnsOf(tested), byColumn);
    const toRow = rowMaker(tested);
    const records = await this.endpoints.batch(this.namesOf(tested), ids);
    return new Set(records.filter((record) => !meets(toRow(record))).map(({ id }) => id));
  }
}
