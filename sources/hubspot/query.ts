import { comparable, compareValues, type RecordQuery, type Row, UsageError, valueIn } from '../../src/sdk/index.ts';
import { BATCH_SIZE, chunks, type CrmRecord, pagesById, SEARCH_CAP, SEARCH_PAGE } from './endpoints.ts';
import { Fetcher } from './fetcher.ts';
import { conditionFilter, type Filter, idsFilter, periodFilter } from './filters.ts';
import { ID_PROPERTY } from './object-types.ts';
import type { Property } from './properties.ts';
import { rowMaker } from './rows.ts';
import type { Selection } from './selection.ts';

type Pages = AsyncGenerator<readonly CrmRecord[]>;

/** HubSpot's six, less the one that paging by id takes. */
const MAX_FILTERS = 5;

/** Records straight from HubSpot, as the rows that an extract would stage. */
export async function* queryRecords(selection: Selection, query: RecordQuery): AsyncGenerator<readonly Row[]> {
  const { endpoints, defined, settings, cursor } = selection;
  const properties = query.columns
    ? selection.properties.filter(({ column }) => query.columns?.includes(column))
    : selection.properties;
  const filters = (query.where ?? []).map((condition) => conditionFilter(condition, defined));
  if (query.asConfigured) {
    filters.push(...selection.where, ...periodFilter(cursor.name, { from: settings.start, to: settings.end }));
  }
  const sortBy = query.order && defined.named(query.order.by);
  const isById = !sortBy || sortBy.name === ID_PROPERTY;
  const descending = query.order?.descending ?? false;
  const room = isById ? MAX_FILTERS : MAX_FILTERS - 1;
  if (filters.length > room) {
    throw new UsageError('bad_condition', `HubSpot's search has room for ${room} conditions here.`, {
      hint: 'Write two bounds of one property as "between".',
    });
  }

  const pageSize = Math.max(1, Math.min(query.pageSize ?? SEARCH_PAGE, query.atMost ?? Infinity));
  const fetcher = new Fetcher(endpoints, selection.namesOf(properties), { pageSize });
  const pages = query.ids
    ? withIds(fetcher, query.ids, filters)
    : !isById
      ? byProperty(fetcher, filters, { sortBy, descending, pageSize, atMost: query.atMost })
      : filters.length > 0 || descending
        ? searched(fetcher, filters, descending)
        : listed(fetcher);
  const toRow = rowMaker(properties);
  for await (const records of pages) yield records.map(toRow);
}

async function* listed(fetcher: Fetcher): Pages {
  let after: string | undefined;
  do {
    const page = await fetcher.list({ after });
    yield page.records;
    after = page.after;
  } while (after !== undefined);
}

async function* searched(fetcher: Fetcher, filters: readonly Filter[], descending = false): Pages {
  for await (const page of pagesById((request) => fetcher.search(request), { filters, descending })) yield page.records;
}

async function* withIds(fetcher: Fetcher, ids: readonly string[], filters: readonly Filter[]): Pages {
  const wellFormed = ids.filter((id) => /^\d{1,18}$/.test(id));
  for (const part of chunks(wellFormed, BATCH_SIZE)) {
    if (filters.length === 0) yield await fetcher.exactly(part);
    else yield* searched(fetcher, [...filters, idsFilter(part)]);
  }
}

interface Ordering {
  readonly sortBy: Property;
  readonly descending: boolean;
  readonly pageSize: number;
  readonly atMost?: number;
}

/** HubSpot sorts by one property and stops at 10,000, so it cannot page further by value and id. */
async function* byProperty(fetcher: Fetcher, filters: readonly Filter[], ordering: Ordering): Pages {
  const { sortBy, descending, atMost = Infinity } = ordering;
  const withValue = [...filters, { propertyName: sortBy.name, operator: 'HAS_PROPERTY' }];
  const reach = SEARCH_CAP - SEARCH_PAGE;
  if (atMost > reach && ((await fetcher.endpoints.count(withValue)) ?? Infinity) > reach) {
    yield* sortedHere(fetcher, withValue, ordering);
  } else {
    const seen = new Set<string>();
    let after: string | undefined;
    do {
      const page = await fetcher.search({ filters: withValue, sortBy: sortBy.name, descending, after });
      yield page.records.filter(({ id }) => !seen.has(id) && seen.add(id));
      after = page.after;
    } while (after !== undefined);
  }
  yield* searched(fetcher, [...filters, { propertyName: sortBy.name, operator: 'NOT_HAS_PROPERTY' }]);
}

/** Lists every id with its value, sorts those, and then fetches the records in that order. */
async function* sortedHere(fetcher: Fetcher, filters: readonly Filter[], ordering: Ordering): Pages {
  const { sortBy, descending, pageSize } = ordering;
  const toRow = rowMaker([sortBy]);
  const keyed: { id: string; key: ReturnType<typeof comparable> }[] = [];
  for await (const records of searched(new Fetcher(fetcher.endpoints, [sortBy.name]), filters)) {
    for (const record of records) {
      const value = valueIn(toRow(record), sortBy.column, { ...sortBy, within: 'properties', origin: sortBy.name });
      keyed.push({ id: record.id, key: value === null ? undefined : comparable(sortBy.type, value) });
    }
  }
  const ids = keyed.sort((a, b) => compareValues(a.key, b.key, descending)).map(({ id }) => id);
  for (const part of chunks(ids, pageSize)) yield await fetcher.exactly(part);
}
