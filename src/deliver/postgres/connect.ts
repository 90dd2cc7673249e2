import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import pg from 'pg';
import { parseIntoClientConfig } from 'pg-connection-string';
import { messageOf, MflowError } from '../../sdk/errors.ts';
import { Secret } from '../../sdk/secret.ts';
import { didYouMean } from '../../sdk/suggest.ts';

const CONNECT_TIMEOUT_S = 15;
const URL_HINT =
  'Write it as postgres://user:password@host:5432/database, and percent-encode any @ : / ? # in the password.';

/** Per `sslmode`, whether each attempt uses TLS. */
const ATTEMPTS: Readonly<Record<string, readonly boolean[]>> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'verify-ca': [true],
  'verify-full': [true],
};
/** The driver gives these other meanings than libpq does, so it never sees them. */
const TLS_PARAMETERS = ['sslmode', 'sslrootcert', 'sslcert', 'sslkey', 'ssl', 'uselibpqcompat'] as const;
type TlsSettings = Partial<Record<(typeof TLS_PARAMETERS)[number], string>>;

/** Where a URL leads, with libpq's defaults filled in. */
export function addressOf(name: string, url: Secret): Pick<pg.Client, 'host' | 'port' | 'database'> {
  const { host, port, database } = new pg.Client(parseUrl(name, url.reveal().trim()).config);
  return { host, port, database };
}

/** Connects as libpq would to the same URL. */
export async function connect(name: string, url: Secret, overrides: pg.ClientConfig = {}): Promise<pg.Client> {
  const { config, tls } = parseUrl(name, url.reveal().trim());
  const mode =
    tls.sslmode ?? (tls.sslrootcert === 'system' ? 'verify-full' : tls.ssl === 'true' ? 'require' : 'prefer');
  const attempts = Object.hasOwn(ATTEMPTS, mode) ? ATTEMPTS[mode] : undefined;
  if (!attempts) {
    const hint = didYouMean(mode, Object.keys(ATTEMPTS));
    throw new MflowError('postgres_url_invalid', `The url of ${name} has the unknown sslmode "${mode}".`, { hint });
  }
  let failure: MflowError | undefined;
  for (const usesTls of config.host?.startsWith('/') ? [false] : attempts) {
    const client = new pg.Client({ ...config, ...overrides, ssl: usesTls && tlsOptions(name, mode, tls) });
    // A lost connection also fails the statement that needs it. Unheard, it would end the process.
    client.on('error', () => undefined);
    try {
      await client.connect();
      return client;
    } catch (cause) {
      await client.end().catch(() => undefined);
      if (failure && failure.code !== 'postgres_tls_failed' && codeOf(cause) === '28000') break;
      failure = cannotConnect(name, client, cause);
      if (failure.retryable) break;
    }
  }
  throw failure as MflowError;
}

function parseUrl(name: string, url: string): { config: pg.ClientConfig; tls: TlsSettings } {
  const [address = '', ...query] = url.split('?');
  const parameters = new URLSearchParams(query.join('?'));
  const tls: TlsSettings = {};
  for (const key of TLS_PARAMETERS) {
    tls[key] = parameters.get(key) ?? (process.env[`PG${key.toUpperCase()}`] || undefined);
    parameters.delete(key);
  }
  let config: pg.ClientConfig | undefined;
  try {
    if (/^postgres(ql)?:\/\/[^#]*$/.test(address))
      config = parseIntoClientConfig(`${address}?${parameters.toString()}`);
  } catch {
    // The parser's error holds the URL, and with it the password.
  }
  if (!config)
    throw new MflowError('postgres_url_invalid', `The url of ${name} is not a PostgreSQL URL.`, { hint: URL_HINT });
  if (typeof config.password === 'string') new Secret(config.password).reveal();
  const connectionTimeoutMillis = Number(parameters.get('connect_timeout') ?? CONNECT_TIMEOUT_S) * 1000;
  return { config: { application_name: 'mflow', keepAlive: true, ...config, connectionTimeoutMillis }, tls };
}

function tlsOptions(name: string, mode: string, { sslrootcert, sslcert, sslkey }: TlsSettings): ConnectionOptions {
  const read = (path: string | undefined): Buffer | undefined => {
    try {
      return path === undefined ? undefined : readFileSync(path);
    } catch (cause) {
      throw new MflowError(
        'postgres_tls_failed',
        `The url of ${name} names a file that cannot be read: ${messageOf(cause)}`,
        { cause },
      );
    }
  };
  return {
    ca: sslrootcert === 'system' ? undefined : read(sslrootcert),
    cert: read(sslcert),
    key: read(sslkey),
    rejectUnauthorized: mode.startsWith('verify') || sslrootcert !== undefined,
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
}

function codeOf(error: unknown): string {
  return (error as { code?: string }).code ?? '';
}

function cannotConnect(name: string, client: pg.Client, cause: unknown): MflowError {
  const code = codeOf(cause);
  const reason = messageOf(cause) || code;
  const explain = (kind: string, hint: string, retryable = false): MflowError =>
    new MflowError(kind, `Cannot connect to ${name} at ${client.host}:${client.port}: ${reason}`, {
      hint,
      retryable,
      cause,
    });
  if (code === '3D000')
    return explain('postgres_database_missing', 'Create the database, or correct its name in the url.');
  if (code.startsWith('28') || /SASL|password/.test(reason)) {
    return explain('postgres_login_failed', "Check the url's user, password and sslmode against the server's rules.");
  }
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return explain('postgres_tls_failed', 'Use the host name that is in the certificate, or sslmode=verify-ca.');
  }
  if (/certificate/i.test(reason)) {
    const hint =
      "Add sslrootcert=FILE with your provider's root certificate, or use sslmode=require without one to encrypt unverified.";
    return explain('postgres_tls_failed', hint);
  }
  if (/SSL|TLS/.test(reason))
    return explain('postgres_tls_failed', 'Turn TLS on at the server, or use sslmode=prefer.');
  return explain('postgres_unreachable', "Check the url's host and port, and that the server is running.", true);
}
