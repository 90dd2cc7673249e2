import type { Finding, FlowNode } from '../../contract/project.ts';
import { needsSetUp } from './hints.ts';

function address(path: string, query: Record<string, string | number | undefined>): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]]));
  return given.length > 0 ? `${path}?${String(new URLSearchParams(given))}` : path;
}

export const links = {
  source: (name?: string): string => address('/source', { name }),
  file: (file: string, line?: number): string => address('/transformations', { file, line }),
  destination: (name?: string, table?: string, show?: 'schema' | 'plan'): string =>
    address('/destinations', { name, table, show }),
  run: (id: string): string => `/runs/${id}`,
};

export function linkToNode({ kind, group, name, file }: FlowNode): string | undefined {
  if (kind === 'stream') return links.source(group);
  if (kind === 'table') return links.destination(group, name);
  return linkToFile(file);
}

/** The page on which a problem is mended, if there is one. */
export function linkToFix({ code, place, about }: Finding): string | undefined {
  if (code === 'unknown_connection') return '/connections';
  if (about?.kind === 'stream') return links.source(about.source);
  if (about?.kind !== 'destination') return linkToFile(place?.file, place?.line);
  return links.destination(about.destination, about.table, needsSetUp(code) ? 'schema' : undefined);
}

function linkToFile(file = '', line?: number): string | undefined {
  return /\/.*\.(sql|ya?ml)$/i.test(file) ? links.file(file, line) : undefined;
}
