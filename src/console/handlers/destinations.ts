import { planDelivery } from '../../pipeline/deliver.ts';
import { destinationColumns, destinationTables } from '../../pipeline/destination-tables.ts';
import { reconcileSchemas } from '../../pipeline/schema.ts';
import { asMapping, merge, omit } from '../../project/mapping.ts';
import type { DestinationConfig } from '../../project/project.ts';
import { MflowError } from '../../sdk/errors.ts';
import type { JsonObject } from '../../sdk/json.ts';
import type { Destination, destinationEndpoints } from '../contract/destinations.ts';
import type { OutputOf } from '../contract/index.ts';
import { Settings } from '../settings.ts';
import type { Call, Handlers } from './handler.ts';
import { signInWith, texts } from './sources.ts';

export const destinationHandlers: Handlers<typeof destinationEndpoints> = {
  addDestination: ({ name, type, connection, base }, { folder }) =>
    Settings.change(folder, ['destinations', name], (settings) => {
      settings.checkFree('destinations', name);
      if (type !== 'duckdb') return [[[], { type, connection, base }]];
      // The path is never the caller's to choose, and the loader refuses a name that is more than a word.
      const path = `${name}.duckdb`;
      folder.locate(path);
      return [[[], { type, path }]];
    }),

  changeDestination: ({ destination, connection, enabled }, { folder }) =>
    Settings.change(folder, ['destinations', destination], (settings) => {
      settings.entry('destinations', destination);
      return [...signInWith(connection, ['url']), [['enabled'], enabled]];
    }),

  removeDestination: ({ destination }, { folder }) =>
    Settings.change(folder, ['destinations', destination], (settings) => {
      settings.entry('destinations', destination);
      return [[[], null]];
    }),

  mapTable: ({ destination, table, model, key, ...options }, { folder }) =>
    Settings.change(folder, ['destinations', destination], (settings) => {
      const written = asMapping(asMapping(settings.entry('destinations', destination).tables)[table]);
      const kept = omit(written, ['columns', 'on_bad_row', ...(options.mode === 'mirror' ? [] : ['mark_deleted'])]);
      return [[['tables', table], merge(kept, { model, key: key.length === 1 ? key[0] : key, ...options })]];
    }),

  unmapTable: ({ destination, table }, { folder }) =>
    Settings.change(folder, ['destinations', destination], (settings) => {
      if (Object.hasOwn(asMapping(settings.entry('destinations', destination).tables), table))
        return [[['tables', table], null]];
      throw new MflowError('not_found', `${destination} has no table "${table}" in project.yml.`);
    }),

  listTables: async ({ destination }, { folder, runner, signal }) => ({
    tables: await runner.read(folder.workspace(signal), (workspace) => destinationTables(workspace, destination)),
  }),

  inspectTable: async ({ destination, table }, { folder, runner, signal }) => ({
    columns: await runner.read(folder.workspace(signal), (workspace) =>
      destinationColumns(workspace, destination, table),
    ),
  }),

  getSchema: ({ destination }, call) => reconcile(destination, false, call),
  applySchema: ({ destination }, call) => reconcile(destination, true, call),

  async planDelivery({ destination }, { folder, runner, signal }) {
    const request = { destinations: [destination] };
    const [plan] = await runner.read(folder.workspace(signal), (workspace) => planDelivery(workspace, request));
    return plan ?? { tables: [] };
  },
};

export function describeDestination({ name, type, enabled }: DestinationConfig, value: JsonObject): Destination {
  const tables = Object.entries(asMapping(value.tables)).map(([table, written]) => {
    const { model, key, mode, columns, mark_deleted, on_bad_row } = asMapping(written);
    return {
      table,
      model: texts(model).join(),
      key: texts(key),
      mode: texts(mode)[0] ?? 'mirror',
      columns: (columns ?? undefined) as Record<string, string> | undefined,
      mark_deleted: texts(mark_deleted)[0],
      on_bad_row: texts(on_bad_row)[0],
    };
  });
  const [connection, base, path] = ['connection', 'base', 'path'].map((key) => texts(value[key])[0]);
  return { name, type, enabled, connection, base, path, tables };
}

async function reconcile(
  destination: string,
  apply: boolean,
  { folder, runner, signal }: Call,
): Promise<OutputOf<'getSchema'>> {
  const request = { destinations: [destination], apply };
  const found = await runner.read(folder.workspace(signal), (workspace) => reconcileSchemas(workspace, request));
  const [schema] = found.destinations;
  if (schema) return { steps: schema.steps, problems: schema.errors, warnings: found.warnings };
  throw new MflowError('destination_disabled', `${destination} is switched off.`, { hint: 'Enable it first.' });
}
