import { addConnection, listConnections, removeConnection, testConnection } from '../../pipeline/connections.ts';
import type { connectionEndpoints } from '../contract/connections.ts';
import { selfContained } from '../postgres-url.ts';
import { Settings } from '../settings.ts';
import type { Handlers } from './handler.ts';

export const connectionHandlers: Handlers<typeof connectionEndpoints> = {
  listConnections(_, { folder }) {
    const settings = new Settings(folder);
    const entries = [...settings.entries('sources'), ...settings.entries('destinations')];
    const connections = listConnections(folder.options).map(({ name, type, address }) => {
      const usedBy = entries.filter(({ value }) => value.connection === name).map((entry) => entry.name);
      return { name, type, address, usedBy };
    });
    return { connections };
  },
  addConnection({ name, type, secret, baseUrl, replace = false }, { folder }) {
    const secrets = type === 'postgres' ? { url: selfContained(secret) } : { token: secret };
    addConnection(folder.options, { name, type, baseUrl, secrets }, { replace });
  },
  testConnection: ({ name }, { folder, signal }) => testConnection(folder.options, name, signal),
  removeConnection: ({ name }, { folder }) => removeConnection(folder.options, name),
};
