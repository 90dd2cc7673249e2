#!/usr/bin/env node
import { hideBin } from 'yargs/helpers';
import type { GlobalArguments } from './command.ts';
import { createParser } from './parser.ts';

const parser = createParser(hideBin(process.argv));
try {
  await parser.parseAsync();
} catch (error) {
  const { reportFailure } = await import('./failure.ts');
  reportFailure(error, (parser.parsed ? parser.parsed.argv : {}) as Partial<GlobalArguments>);
}
