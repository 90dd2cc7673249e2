// A stand-in for Airtable's Web API on loopback. It shares no code with the product, so neither hides a mistake of the
// other, and it imports no test framework, so that benchmarks can start it too.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Base, type BaseSpec } from './base.ts';
import { serve } from './server.ts';
import { DEFAULT_SETTINGS, type Settings } from './settings.ts';

export type { Base, BaseSpec, Call, Fault } from './base.ts';
export type { Settings } from './settings.ts';
export type { FieldSpec, Table } from './table.ts';

export type AirtableSimulator = Awaited<ReturnType<typeof startAirtable>>;

/** Starts the server on a free port. `defaults` apply to every base that it creates. */
export async function startAirtable(defaults: Partial<Settings> = {}) {
  const bases: Base[] = [];
  const server = createServer({ maxHeaderSize: 65_536 }, (request, response) => void serve(bases, request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    /** For `base_url`. */
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    createBase(spec: BaseSpec = {}, settings: Partial<Settings> = {}) {
      const base = new Base(spec, { ...DEFAULT_SETTINGS, ...defaults, ...settings });
      bases.push(base);
      return base;
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
