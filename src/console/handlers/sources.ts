import { catalogFile } from '../../pipeline/catalog.ts';
import { discover } from '../../pipeline/discover.ts';
import { previewStream } from '../../pipeline/preview-stream.ts';
import { offeredColumns, offeredStreams, streamsWithOption } from '../../pipeline/source-choices.ts';
import { CREDENTIAL_KEYS } from '../../project/credentials.ts';
import { asMapping, merge, pick } from '../../project/mapping.ts';
import type { Entry } from '../../project/overlay.ts';
import { MflowError } from '../../sdk/errors.ts';
import type { Json, JsonObject } from '../../sdk/json.ts';
import { PREVIEW_ROWS } from '../contract/common.ts';
import { type Source, source as sourceSchema, type sourceEndpoints } from '../contract/sources.ts';
import { type Change, Settings } from '../settings.ts';
import type { Handlers } from './handler.ts';

/** A source of the user's own is code, so the console adds only this type, and changes no other's options. */
const TYPE = 'hubspot';

export const sourceHandlers: Handlers<typeof sourceEndpoints> = {
  listOfferedStreams: async () => ({ streams: await offeredStreams(TYPE) }),

  addSource: ({ name, connection, streams }, { folder }) =>
    Settings.change(folder, ['sources', name], (settings) => {
      settings.checkFree('sources', name);
      return [[[], { type: TYPE, ...(connection ? { connection } : { sandbox: true }), streams }]];
    }),

  changeSource: ({ source, connection, streams, ...options }, { folder }) =>
    Settings.change(folder, ['sources', source], (settings) => {
      const known = streamsOf(editable(settings, source));
      return [
        ...Object.entries(options).map(([key, value]): Change => [[key], value]),
        ...signInWith(connection, ['sandbox']),
        [['streams'], streams && asList(streams.map((name) => [name, known.get(name) ?? {}]))],
      ];
    }),

  removeSource: ({ source }, { folder }) =>
    Settings.change(folder, ['sources', source], (settings) => (settings.entry('sources', source), [[[], null]])),

  discover({ source }, { folder, signal }) {
    new Settings(folder).entry('sources', source);
    folder.locate(catalogFile(source));
    return discover(folder.workspace(signal), { sources: [source] });
  },

  async getStream({ source, stream }, { folder, signal }) {
    const written = new Settings(folder).entry('sources', source);
    const { properties, where, history, associations } = streamOf(written, stream);
    const columns = Object.entries(await offeredColumns(folder.workspace(signal), source, stream));
    return {
      columns: columns.map(([name, { type, within, origin = name }]) => ({ name, type, property: within && origin })),
      properties: properties ? texts(properties) : undefined,
      where: texts(where),
      history: texts(history),
      associations: texts(associations),
      linkable: await streamsWithOption(texts(written.type).join(), 'associations'),
    };
  },

  changeStream: ({ source, stream, ...changes }, { folder }) =>
    Settings.change(folder, ['sources', source], (settings) => {
      const written = editable(settings, source);
      const streams = streamsOf(written).set(stream, merge(streamOf(written, stream), changes));
      return [[['streams'], asList([...streams])]];
    }),

  previewStream: ({ source, stream }, { folder, signal }) =>
    previewStream(folder.workspace(signal), `${source}.${stream}`, { limit: PREVIEW_ROWS }),
};

export function describeSource({ name, value }: Entry): Source {
  const isBuiltIn = value.type === TYPE;
  const settings = pick(value, isBuiltIn ? Object.keys(sourceSchema.shape.settings.shape) : []);
  return {
    name,
    type: texts(value.type).join(),
    connection: texts(value.connection)[0],
    sandbox: Boolean(value.sandbox),
    settings: Object.fromEntries(Object.entries(settings).map(([key, setting]) => [key, texts(setting).join()])),
    streams: [...streamsOf(value).keys()],
  };
}

/** A connection brings its own credential and address, in place of any that the file has. */
export function signInWith(connection: string | undefined, alsoReplaced: readonly string[]): Change[] {
  if (connection === undefined) return [];
  return [...CREDENTIAL_KEYS, 'base_url', ...alsoReplaced].map((key) => [
    [key],
    key === 'connection' ? connection : null,
  ]);
}

/** A value or a list of them, as text. What is not even that is left for validation to name. */
export function texts(written: Json | undefined): string[] {
  return [written].flat().flatMap((item) => (typeof item === 'object' || item === undefined ? [] : String(item)));
}

function editable(settings: Settings, source: string): JsonObject {
  const written = settings.entry('sources', source);
  if (written.type === TYPE) return written;
  throw new MflowError('bad_edit', `The console changes only sources of the type ${TYPE}.`, {
    hint: 'Edit project.yml by hand.',
  });
}

function streamsOf({ streams }: JsonObject): Map<string, JsonObject> {
  const entries = [streams]
    .flat()
    .flatMap((entry) => Object.entries(typeof entry === 'string' ? { [entry]: {} } : asMapping(entry)));
  return new Map(entries.map(([name, options]) => [name, asMapping(options)]));
}

function streamOf(source: JsonObject, name: string): JsonObject {
  const stream = streamsOf(source).get(name);
  if (!stream) throw new MflowError('not_found', `The source has no stream "${name}" in project.yml.`);
  return stream;
}

function asList(streams: readonly (readonly [string, JsonObject])[]): Json {
  return streams.map(([name, options]) => (Object.keys(options).length > 0 ? { [name]: options } : name));
}
