interface Linked {
  readonly id: string;
  readonly kind: 'stream' | 'model' | 'table';
  readonly inputs: readonly string[];
}

export interface Slot {
  readonly column: number;
  /** Not always whole: a node sits level with the middle of its inputs. */
  readonly row: number;
}

/**
 * Streams in the first column, each model right of all that it reads, and tables in the last. It sorts each column once,
 * where a general layout would spend seconds on the crossings among hundreds of models.
 */
export function arrange(nodes: readonly Linked[]): Map<string, Slot> {
  const slots = new Map<string, Slot>();
  for (const [column, members] of columnsOf(nodes).entries()) {
    const wishes = members.map(({ id, inputs }) => {
      const rows = inputs.flatMap((input) => slots.get(input)?.row ?? []);
      return { id, row: rows.reduce((sum, row) => sum + row, 0) / (rows.length || 1) };
    });
    let free = 0;
    for (const wish of wishes.sort((a, b) => a.row - b.row)) {
      const row = Math.max(free, wish.row);
      slots.set(wish.id, { column, row });
      free = row + 1;
    }
  }
  return slots;
}

function columnsOf(nodes: readonly Linked[]): Linked[][] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const depths = new Map<string, number>();
  const depthOf = (id: string): number => {
    const node = byId.get(id);
    if (node?.kind !== 'model') return 0;
    if (!depths.has(id)) {
      // Set first, so that models that read each other end the descent.
      depths.set(id, 0);
      depths.set(id, 1 + Math.max(0, ...node.inputs.map(depthOf)));
    }
    return depths.get(id) as number;
  };
  const columns: Linked[][] = [];
  for (const node of nodes) if (node.kind !== 'table') (columns[depthOf(node.id)] ??= []).push(node);
  return [...columns.flatMap((column) => [column]), nodes.filter(({ kind }) => kind === 'table')];
}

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
