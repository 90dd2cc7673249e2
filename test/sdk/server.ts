import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface Seen {
  url: URL;
  path: string;
  query: Record<string, string>;
  headers: IncomingMessage['headers'];
  body: string;
  /** Counts from 1. */
  number: number;
}

/** A server on loopback, for one test. What the handler returns is sent as JSON; undefined leaves the reply to it. */
export async function serve(handler: (request: Seen, response: ServerResponse) => unknown) {
  const seen: Seen[] = [];
  const server = createServer(async (incoming, response) => {
    const url = new URL(incoming.url!, 'http://localhost');
    const body = await text(incoming);
    const query = Object.fromEntries(url.searchParams);
    const request = { url, path: url.pathname, query, headers: incoming.headers, body, number: seen.length + 1 };
    seen.push(request);
    const reply = await handler(request, response);
    if (reply !== undefined && reply !== response) response.end(JSON.stringify(reply));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${port}`, port, seen, server };
}
