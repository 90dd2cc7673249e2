import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import type { Layout, Linked } from './layout-worker.ts';

/** Where the boxes and the edges go. A new status moves nothing, so it is worked out once for each shape of graph. */
export function useLayout(nodes: readonly Linked[]): UseQueryResult<Layout> {
  const shape = nodes.map(({ id, inputs }) => ({ id, inputs }));
  return useQuery({
    queryKey: ['layout', shape],
    staleTime: 'static',
    async queryFn({ signal }) {
      const worker = new Worker('/assets/layout-worker.js', { type: 'module' });
      try {
        return await new Promise<Layout>((resolve, reject) => {
          worker.onmessage = ({ data }: MessageEvent<Layout>): void => resolve(data);
          worker.onerror = signal.onabort = (): void =>
            reject(new Error('The graph could not be drawn. The list has all its parts.'));
          worker.postMessage(shape);
        });
      } finally {
        worker.terminate();
      }
    },
  });
}
