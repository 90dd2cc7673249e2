#!/usr/bin/env node
import { hideBin } from 'yargs/helpers';
import { createParser } from './parser.ts';

const args = hideBin(process.argv);
const parser = createParser(args.length > 0 ? args : ['--help']);
try {
  await parser.parseAsync();
} catch (error) {
  const { reportFailure } = await import('./failure.ts');
  reportFailure(error, parser.parsed ? parser.parsed.argv : {});
}
