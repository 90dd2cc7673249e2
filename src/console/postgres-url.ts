import { UsageError } from '../sdk/errors.ts';

/** Each makes the driver use a file or a socket of this machine. */
const LOCAL_PARAMETERS = ['host', 'sslcert', 'sslkey', 'sslrootcert'];

/**
 * A URL that signs in with nothing but what was typed. Without a password, the driver would offer the server's own
 * PGPASSWORD or .pgpass to whichever host the URL names, so it gets a stand-in, which a server that asks for none ignores.
 */
export function selfContained(typed: string): string {
  const url = URL.canParse(typed) ? new URL(typed) : undefined;
  const isLocal = ([key, value]: [string, string]): boolean =>
    LOCAL_PARAMETERS.includes(key) && `${key}=${value}` !== 'sslrootcert=system';
  if (!url || !/^[\w.[\]:-]+$/.test(url.hostname)) {
    throw new UsageError('bad_connection', 'This is not the URL of a PostgreSQL server.', {
      hint: 'Write it as postgres://user:password@host:5432/database, and percent-encode any @ / ? # in its parts.',
    });
  }
  if ([...url.searchParams].some(isLocal)) {
    throw new UsageError('bad_connection', "The console takes no URL that names this machine's files or sockets.", {
      hint: 'Save such a connection with "mflow connections add".',
    });
  }
  url.password ||= 'none';
  return url.href;
}
