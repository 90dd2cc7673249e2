export { declareStream } from './declare.ts';
export { type DescribedStream, describeStreams, type SourceStream } from './describe.ts';
export { type ExtractOptions, extractStreams } from './extract.ts';
