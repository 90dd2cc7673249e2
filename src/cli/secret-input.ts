import { MflowError, UsageError } from '../sdk/errors.ts';

const MAX_STDIN_BYTES = 64 * 1024;

/** Asks for each secret unseen on a terminal. Otherwise stdin holds the one secret, or a JSON object of them. */
export async function readSecrets(keys: readonly string[]): Promise<Record<string, unknown>> {
  if (process.stdin.isTTY) return askFor(keys);
  const text = (await readStdin()).trim();
  if (!text.startsWith('{')) return { [keys[0] ?? '']: text };
  try {
    return JSON.parse(text) as Record<string, unknown>;
  } catch {
    // The parser's message quotes the text.
    throw new UsageError('bad_connection', 'stdin starts like a JSON object, but is not valid JSON.', {
      hint: 'Put double quotes around each key and value.',
    });
  }
}

async function askFor(keys: readonly string[]): Promise<Record<string, string>> {
  const { isCancel, password } = await import('@clack/prompts');
  const secrets: Record<string, string> = {};
  for (const key of keys) {
    const answer = await password({ message: key, output: process.stderr });
    if (isCancel(answer)) throw new MflowError('cancelled', 'Nothing was saved.');
    secrets[key] = answer;
  }
  return secrets;
}

async function readStdin(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk as Buffer]);
    if (bytes.length > MAX_STDIN_BYTES) {
      throw new UsageError('bad_connection', 'stdin holds more than 64 KB.', { hint: 'Pipe in the secret alone.' });
    }
  }
  return bytes.toString();
}
