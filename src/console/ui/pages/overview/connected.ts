import type { Linked } from './layout-worker.ts';

/** The chosen nodes, with all that feeds them and all that they feed. */
export function connectedTo<Node extends Linked>(nodes: readonly Node[], isChosen: (node: Node) => boolean): Node[] {
  const inputs = new Map(nodes.map((node) => [node.id, node.inputs]));
  const readers = new Map(nodes.map((node) => [node.id, [] as string[]]));
  for (const node of nodes) for (const input of node.inputs) readers.get(input)?.push(node.id);
  const reach = (links: ReadonlyMap<string, readonly string[]>): Set<string> => {
    const found = new Set(nodes.filter(isChosen).map(({ id }) => id));
    for (const id of found) for (const next of links.get(id) ?? []) found.add(next);
    return found;
  };
  const [upstream, downstream] = [reach(inputs), reach(readers)];
  return nodes.filter(({ id }) => upstream.has(id) || downstream.has(id));
}
