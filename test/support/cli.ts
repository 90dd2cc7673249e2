import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli.js');

const folders: string[] = [];
afterAll(() => folders.splice(0).forEach((folder) => rmSync(folder, { recursive: true, force: true })));

/** A folder that is removed when the test file ends. */
export function tempDir(prefix = 'mflow-test-') {
  const folder = mkdtempSync(join(tmpdir(), prefix));
  folders.push(folder);
  return folder;
}

/** Writes files by relative path. An object is written as JSON, which is also YAML. */
export function writeFiles(dir: string, files: Record<string, string | Buffer | object>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(join(dir, path), isRaw ? content : JSON.stringify(content, null, 2));
  }
}

export interface CliOptions {
  env?: Record<string, string | undefined>;
  input?: string;
}

/** Starts the built CLI with no variable of the caller's but PATH, and a home folder of its own. */
export function startCli(dir: string, args: string[], { env, input }: CliOptions = {}) {
  const child = spawn(process.execPath, [CLI, ...args], {
    cwd: dir,
    env: { PATH: process.env.PATH, HOME: `${dir}/.home`, ...env },
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  child.stdin.end(input);
  const done = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) =>
    child.on('close', (code) => resolve({ code, ...output })),
  );
  return { child, output, done };
}

/** A project in a temporary folder, and the built CLI to run in it. */
export function createProject(files: Record<string, string | Buffer | object>, env: CliOptions['env'] = {}) {
  const dir = tempDir();
  writeFiles(dir, files);
  const start = (args: string[], options: CliOptions = {}) =>
    startCli(dir, args, { ...options, env: { ...env, ...options.env } });
  /** Runs a command, whatever its exit code. */
  const cli = (...args: string[]) => start(args).done;
  /** Runs a command that must succeed, and parses what `--json` prints. */
  const json = async (...args: string[]) => {
    const { code, stdout, stderr } = await cli(...args, '--json');
    if (code !== 0) throw new Error(`mflow ${args.join(' ')} exited with ${code}:\n${stderr}`);
    return JSON.parse(stdout);
  };
  return { dir, start, cli, json, write: (more: typeof files) => writeFiles(dir, more) };
}
