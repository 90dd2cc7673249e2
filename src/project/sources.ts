import { Secret } from '../sdk/secret.ts';
import { connectionOptions } from './connections/use.ts';
import { CREDENTIAL_KEYS, hasCredential } from './credentials.ts';
import { asMapping, omit, pick } from './mapping.ts';
import type { Entry } from './overlay.ts';
import type { SourceConfig } from './project.ts';
import { sourceKeys } from './schema.ts';
import { parseSection } from './section.ts';
import { keysOf, shapesOf } from './shapes.ts';
import type { Variables } from './variables.ts';

const COMMON_KEYS = Object.keys(sourceKeys.shape);
/** Commands that work offline reveal no secret, so its value is never seen. */
const OFFLINE_TOKEN = new Secret('offline');

export function sourceConfig(entry: Entry, variables: Variables): SourceConfig {
  const common = parseSection(sourceKeys, { ...entry, value: pick(entry.value, COMMON_KEYS) }, { variables });
  const sandbox = common.sandbox ? asMapping(common.sandbox) : undefined;
  const connection = sandbox ? undefined : common.connection;
  const value = omit(entry.value, sandbox ? [...COMMON_KEYS, ...CREDENTIAL_KEYS] : COMMON_KEYS);
  return {
    name: entry.name,
    type: common.type,
    sandbox,
    inheritsCredential: !sandbox && hasCredential(entry.value) && !hasCredential(entry.own),
    get place() {
      return entry.placeOf(entry.path);
    },
    options(schema, { offline, overrides } = {}) {
      const takesToken = shapesOf(schema).some((shape) => keysOf(shape)?.known.includes('token'));
      const supplied =
        connection !== undefined && !offline
          ? connectionOptions(connection, common.type, entry, variables)
          : (sandbox ?? connection) && takesToken && { token: OFFLINE_TOKEN };
      const section = { ...entry, value, siblings: COMMON_KEYS };
      return parseSection(schema, section, { variables, offline, overrides: { ...supplied, ...overrides } });
    },
  };
}
