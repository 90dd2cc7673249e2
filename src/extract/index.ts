export { compareStaged, type RowComparison } from './compare.ts';
export { declareStream } from './declare.ts';
export { type DescribedStream, describeStreams, type SourceStream } from './describe.ts';
export { withInferred } from './inferred-file.ts';
export { type ExtractOptions, extractStreams } from './extract.ts';
