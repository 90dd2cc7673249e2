import { z } from 'zod';
import { baseUrl } from '../../sdk/options.ts';
import type { Secret } from '../../sdk/secret.ts';
import { toError } from '../issues.ts';
import { pick } from '../mapping.ts';
import type { Entry } from '../overlay.ts';
import { parseSection } from '../section.ts';
import type { Variables } from '../variables.ts';
import { ConnectionStore, type SavedConnection } from './store.ts';

const KEYS = z.object({ connection: z.string(), base_url: baseUrl().optional() });

/** The options that a saved connection gives to the source or destination that names it. */
export function connectionOptions(type: string, entry: Entry, variables: Variables): Record<string, Secret | string> {
  const section = { ...entry, value: pick(entry.value, Object.keys(KEYS.shape)) };
  const { connection: name, base_url: written } = parseSection(KEYS, section, { variables });
  const saved = new ConnectionStore(variables).read(name, entry.placeOf([...entry.path, 'connection']));
  if (saved.type !== type) {
    const rule = `is "${name}", a connection for ${saved.type} and not for ${type}`;
    throw toError({ code: 'bad_value', path: ['connection'], rule, hint: 'See "mflow connections list".' }, entry);
  }
  if (written !== undefined && written !== saved.baseUrl) {
    const rule = `is ${written}, and the connection "${name}" goes only to ${saved.baseUrl}`;
    const hint = 'Remove base_url here, or save the connection with --base-url.';
    throw toError({ code: 'credential_address', path: ['base_url'], rule, hint }, entry);
  }
  return optionsOf(saved);
}

export function optionsOf({ secrets, baseUrl: url }: SavedConnection): Record<string, Secret | string> {
  return url === undefined ? secrets : { ...secrets, base_url: url };
}
