import { type Columns, defineResource, type ReadContext, type Resource } from '../../../src/sdk/index.ts';
import { type Api, API_VERSION } from '../api.ts';
import { chunks } from '../endpoints.ts';
import { ID_PROPERTY, type ObjectType } from '../object-types.ts';
import { type Property, PropertySet } from '../properties.ts';
import { LISTED } from '../sync/staged-rows.ts';
import { requireWhole } from './links.ts';
import { childOf, parentIds, type ParentStream } from './parents.ts';
import { type Parent, type Steps, Trail, trailCursor, type TrailState } from './trail.ts';

interface HistoryState extends TrailState {
  /** Those that the last pass began with. */
  readonly properties?: readonly string[];
  /** Staged records that HubSpot did not give. One may come back without a change to its row. */
  readonly missed?: readonly string[];
}

type Revision = {
  readonly id: string;
  readonly property: string;
  readonly value?: string | null;
  readonly changed_at: string;
  readonly source_type?: string;
};

interface RecordWithHistory {
  readonly id: string;
  readonly propertiesWithHistory?: Readonly<
    Record<string, readonly { value?: string | null; timestamp: string; sourceType?: string }[]>
  >;
}

const HISTORY_BATCH = 50;
const KEY = ['id', 'property', 'changed_at'];
const CODE = { type: 'text', privacy: 'public' } as const;

/** The values that some properties of a stream's records have had. */
export function historyStream(api: Api, parent: ParentStream, catalog?: Columns): Resource {
  const { type, settings } = parent;
  const chosen = (defined: PropertySet): Property[] => settings.history.map((name) => defined.named(name));
  const describe = async (): Promise<Property[]> => chosen(await PropertySet.fetch(api, type));
  const names = async (): Promise<string[]> => [...new Set((await describe()).map(({ name }) => name))].sort();

  return defineResource<Columns, HistoryState>({
    ...childOf(parent, 'history'),
    key: KEY,
    columns: columnsOf(chosen(PropertySet.offline(type, catalog, settings.history))),
    outlastsSource: true,
    cursor: trailCursor(),
    describe: async () => columnsOf(await describe()),
    check: () => api.check(type, async () => fetchHistory(api, type, await names(), ['1'])),
    async *read(context) {
      yield* syncHistory(api, parent, await names(), context);
    },
    async *scan(query) {
      for await (const ids of parentIds(parent, query, HISTORY_BATCH)) {
        yield [...(await fetchHistory(api, type, await names(), ids)).values()].flat();
      }
    },
  });
}

/** All properties share `value`, so it shows no more than the most private of them would. */
function columnsOf(properties: readonly Property[]): Columns {
  const [privacy, ...others] = new Set(properties.map((property) => property.privacy));
  const value = { type: 'text', privacy: others.length === 0 ? privacy : 'text' } as const;
  return { id: CODE, property: CODE, value, changed_at: 'timestamp', source_type: CODE };
}

/** HubSpot keeps only the latest revisions, so one that it no longer gives stays for as long as its record does. */
async function* syncHistory(
  api: Api,
  { type, settings }: ParentStream,
  properties: readonly string[],
  context: ReadContext<HistoryState>,
): Steps<HistoryState> {
  const trail = new Trail(context, api.now);
  const keys = (condition: string, listed: readonly string[]): Promise<Revision[]> =>
    context.staged.query(`select ${KEY.join(', ')} from staged where ${condition}`, [listed.join(',')]);

  async function* visit(parents: readonly Parent[]): Steps<HistoryState> {
    const [live, deleted] = [false, true].map((is) => parents.filter((it) => it.archived === is).map(({ id }) => id));
    const replies = await Promise.all([
      ...chunks(live ?? [], HISTORY_BATCH).map((ids) => fetchHistory(api, type, properties, ids)),
      ...chunks(deleted ?? [], HISTORY_BATCH).map((ids) => fetchHistory(api, type, properties, ids, true)),
    ]);
    const found = new Map(replies.flatMap((reply) => [...reply]));
    yield { rows: [...found.values()].flat() };
    // `deleted: keep` holds on to a record that is not even in the recycle bin, but its past values must go.
    const erased = deleted?.filter((id) => !found.has(id)) ?? [];
    if (erased.length > 0) yield { deletes: await keys(`id in ${LISTED}`, erased) };
    const missed = new Set([...(trail.state.missed ?? []), ...(live ?? [])]);
    trail.save({ missed: [...missed].filter((id) => !found.has(id)) });
  }

  yield { deletes: await keys(`id not in (select id from parent) or property not in ${LISTED}`, properties) };
  const groupSize = HISTORY_BATCH * settings.concurrency;
  const { missed = [], properties: known = [] } = trail.state;
  const isWider = properties.some((name) => !known.includes(name));
  trail.save({ properties, missed: [] });
  if (context.full || isWider || trail.isPassDue(settings.reconcile)) yield trail.restart();
  else if (missed.length > 0) {
    const sql = `select id, archived from parent where id in ${LISTED}`;
    for (const group of chunks(await context.staged.query<Parent>(sql, [missed.join(',')]), groupSize)) {
      yield* visit(group);
    }
  }
  yield* trail.walk(groupSize, visit);
}

/** By id, oldest first. An id that was merged away gives its survivor, which is left to its own turn. */
async function fetchHistory(
  api: Api,
  type: ObjectType,
  properties: readonly string[],
  ids: readonly string[],
  archived = false,
): Promise<Map<string, Revision[]>> {
  const reply = await api.results<RecordWithHistory>(type, {
    path: `/crm/objects/${API_VERSION}/${type.path}/batch/read`,
    query: { archived },
    body: { inputs: ids.map((id) => ({ id })), properties: [ID_PROPERTY], propertiesWithHistory: properties },
  });
  const revisionsOf = ({ id, propertiesWithHistory }: RecordWithHistory): Revision[] =>
    properties.flatMap((property) =>
      (propertiesWithHistory?.[property] ?? [])
        .map(({ value, timestamp, sourceType }) => ({
          id,
          property,
          value,
          changed_at: timestamp,
          source_type: sourceType,
        }))
        .reverse(),
    );
  const records = requireWhole(type, reply).results.filter(({ id }) => ids.includes(id));
  return new Map(records.map((record) => [record.id, revisionsOf(record)]));
}
