// Adds a folder to test/fixtures/stored, with what the built CLI writes today. The README there says when.
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { CLI } from './files.ts';
import { queryOnce, startPostgres } from './servers.ts';
import { PASSPHRASE, PEOPLE_TABLE, startStoredAccount, STORED } from './stored.ts';

const sample = join(STORED, process.argv[2] ?? '');
mkdirSync(sample);
const dir = mkdtempSync(join(tmpdir(), 'mflow-sample-'));
cpSync(join(STORED, 'project'), dir, { recursive: true });
// The cursor must lie in the past of any machine that runs the test.
const { sandbox, ada, env } = await startStoredAccount({ clockSkewMs: Date.parse('2025-01-01') - Date.now() });
const postgres = await startPostgres();

function mflow(line: string, more: object = {}, input = '') {
  const variables = {
    ...env,
    HOME: dir,
    DATABASE_URL: postgres.url,
    MFLOW_SECRET_KEY: PASSPHRASE,
    LAST_ORDER: '3',
    ...more,
  };
  const running = promisify(execFile)(process.execPath, [CLI, ...line.split(' ')], { cwd: dir, env: variables });
  running.child.stdin?.end(input);
  return running;
}

function compress(path: string) {
  writeFileSync(join(sample, `${path}.gz`), gzipSync(readFileSync(join(sample, path)), { level: 9 }));
  rmSync(join(sample, path));
}

try {
  await queryOnce(postgres.url, PEOPLE_TABLE);
  await mflow('run', { LAST_ORDER: '2' });
  sandbox.account.update('contacts', ada, { firstname: 'Adah' });
  await mflow('run');
  await mflow('state export state.mflow');
  await mflow('state import state.mflow --state-dir volume');
  await mflow('connections add by-passphrase --type hubspot --base-url http://127.0.0.1:1', {}, 'made-up-token');
  await mflow(
    'connections add by-key-file --type postgres',
    { MFLOW_SECRET_KEY: '' },
    'postgres://u:made-up@127.0.0.1/db',
  );
  for (const [from, to] of Object.entries({
    '.mflow/default': 'default',
    'volume/default': 'volume/default',
    'state.mflow': 'state.mflow',
    '.config/mflow/connections': 'connections',
    '.config/mflow/secret.key': 'key-file',
  })) {
    cpSync(join(dir, from), join(sample, to), {
      recursive: true,
      filter: (path) => !/\/(lock|compiled|\.gitignore)$/.test(path),
    });
  }
  compress('default/mflow.duckdb');
  compress('volume/default/state-1');
  // The name of the head ends in the name of this machine.
  rmSync(join(sample, 'volume/default/head'), { recursive: true });
  const [head = ''] = readdirSync(join(dir, 'volume/default/head'));
  mkdirSync(join(sample, 'volume/default/head'));
  writeFileSync(join(sample, 'volume/default/head', head.replace(/@.*/, '@host')), '');
} finally {
  await Promise.all([sandbox.close(), postgres.stop()]);
  rmSync(dir, { recursive: true });
}
