import { defineSource, type Resource } from '../../src/sdk/index.ts';
import { Api } from './api.ts';
import { objectStream } from './object-stream.ts';
import { OBJECT_TYPES } from './object-types.ts';
import { optionsSchema, selectedStreams, type Settings, settingsOf } from './options.ts';
import { ownersStream } from './owners.ts';
import { PIPELINE_TYPES, pipelinesStream } from './pipelines.ts';

export default defineSource({
  options: optionsSchema,
  open({ options, catalog, signal }) {
    const api = new Api(options, signal);
    const streams = new Map<string, (settings: Settings) => Resource>();
    for (const type of OBJECT_TYPES) streams.set(type.name, (it) => objectStream(api, type, it, catalog[type.name]));
    streams.set('owners', (it) => ownersStream(api, it));
    for (const type of PIPELINE_TYPES) streams.set(type.name, (it) => pipelinesStream(api, type, it));

    return {
      resources: selectedStreams(options).flatMap(
        ({ name, stream }) => streams.get(name)?.(settingsOf(options, stream)) ?? [],
      ),
      get offered(): Resource[] {
        const everything = settingsOf({ ...options, start: undefined, end: undefined }, { custom_properties: true });
        return [...streams.values()].map((create) => create(everything));
      },
      identify: () => api.identify(),
    };
  },
});
