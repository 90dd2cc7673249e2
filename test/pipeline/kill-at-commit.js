// Preloaded into the CLI: counts the moments before and after each commit, in DuckDB and in PostgreSQL, and dies at
// the one that KILL_AT names.
import duckdb from '@duckdb/node-bindings';
import pg from 'pg';

let moments = 0;

function pass() {
  if (++moments === Number(process.env.KILL_AT)) process.kill(process.pid, 'SIGKILL');
}

function watch(owner, sqlAt) {
  const original = owner.query;
  owner.query = function (...args) {
    const sql = args[sqlAt];
    if (typeof sql !== 'string' || !/(^|;)\s*commit\s*(;|$)/i.test(sql)) return original.apply(this, args);
    // Only PostgreSQL has seen work that the moment after the previous commit has not.
    if (owner === pg.Client.prototype) pass();
    return original.apply(this, args).finally(pass);
  };
}

watch(duckdb, 1);
watch(pg.Client.prototype, 0);
