// Preloaded into the CLI: counts the moments before and after each commit, in DuckDB and in PostgreSQL, and dies at
// the one that KILL_AT names.
import { DuckDBConnection } from '@duckdb/node-api';
import pg from 'pg';

let moments = 0;

function pass() {
  if (++moments === Number(process.env.KILL_AT)) process.kill(process.pid, 'SIGKILL');
}

function watch(prototype, method) {
  const original = prototype[method];
  prototype[method] = function (sql, ...rest) {
    if (typeof sql !== 'string' || !/(^|;)\s*commit\s*(;|$)/i.test(sql)) return original.call(this, sql, ...rest);
    // Only PostgreSQL has seen work that the moment after the previous commit has not.
    if (prototype === pg.Client.prototype) pass();
    return original.call(this, sql, ...rest).finally(pass);
  };
}

watch(DuckDBConnection.prototype, 'run');
watch(pg.Client.prototype, 'query');
