import yargs from 'yargs';

await yargs(process.argv.slice(2)).parseAsync();
