import { type Condition, rowFilter } from '../../src/sdk/index.ts';
import type { CrmRecord } from './endpoints.ts';
import { conditionFilter, type Filter } from './filters.ts';
import { columnsOf, type Property, type PropertySet } from './properties.ts';
import { rowMaker } from './rows.ts';

/**
 * Conditions, shared between HubSpot's search and this process. Search has room for only a few, and matches a pattern
 * against each word of a value, so it may give false matches: records that `meetsRest` then turns down.
 */
export class Where {
  /** What search is asked. */
  readonly filters: readonly Filter[];
  /** The properties that a record must come with to be tested. */
  readonly properties: readonly Property[];
  /** Whether `filters` alone say all. */
  readonly isExact: boolean;
  readonly meetsAll: (record: CrmRecord) => boolean;
  /** Tests what `filters` leave open. */
  readonly meetsRest: (record: CrmRecord) => boolean;

  /** `room` is the most filters that search may be given. Throws for a condition that does not fit the properties. */
  constructor(conditions: readonly Condition[], defined: PropertySet, room: number) {
    const isEnumeration = ({ field }: Condition): boolean => defined.named(field).isEnumeration ?? false;
    // Enumerations go to HubSpot first, as only it matches a checkbox by any one of its choices.
    const ordered = conditions.toSorted((a, b) => Number(isEnumeration(b)) - Number(isEnumeration(a)));
    const rest = ordered.filter((it, n) => n >= room || (/like|contains/.test(it.operator) && !isEnumeration(it)));
    this.filters = ordered.map((condition) => conditionFilter(condition, defined)).slice(0, room);
    this.properties = conditions.map(({ field }) => defined.named(field));
    this.isExact = rest.length === 0;
    this.meetsAll = recordTest(conditions, defined);
    this.meetsRest = recordTest(rest, defined);
  }
}

/** Clears the values that were fetched only to be tested. */
export function without(properties: readonly Property[], record: CrmRecord): CrmRecord {
  for (const { name } of properties) record.properties[name] = undefined;
  return record;
}

function recordTest(conditions: readonly Condition[], defined: PropertySet): (record: CrmRecord) => boolean {
  if (conditions.length === 0) return () => true;
  const properties = conditions.map(({ field }) => defined.named(field));
  const byColumn = conditions.map((it) => ({ ...it, field: defined.named(it.field).column }));
  const meets = rowFilter('The stream', columnsOf(properties), byColumn);
  const toRow = rowMaker(properties);
  return (record) => meets(toRow(record));
}
