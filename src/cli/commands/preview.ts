import { defineCommand, wholeNumber } from '../command.ts';

export const preview = defineCommand({
  usage: 'preview <name>',
  summary: 'Show a few rows, with personal values masked',
  options: (parser) =>
    parser
      .positional('name', { type: 'string', demandOption: true, describe: 'A stream' })
      .option('limit', { ...wholeNumber('limit', 1, 1000), default: 5, describe: 'How many rows' }),
  async run({ name, limit }, session) {
    const { previewStream } = await import('../../pipeline/preview-stream.ts');
    const brief = !session.args.json;
    const { columns, rows } = await previewStream(await session.workspace(), name, { limit, brief });
    session.print(rows, (render) => render.rowsTable(rows, columns));
  },
});
