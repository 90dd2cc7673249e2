import {
  Background,
  Controls,
  type Edge,
  Handle,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  type ReactFlowInstance,
} from '@xyflow/react';
import { CloudDownload, Database, SquareCode } from 'lucide-react';
import { memo, type ReactNode, useDeferredValue, useMemo, useRef, useState } from 'react';
import { Link } from 'wouter';
import type { FlowNode } from '../../../contract/project.ts';
import { useLive } from '../../data/activity.ts';
import { countOf, matches } from '../../data/format.ts';
import { linkToNode } from '../../data/links.ts';
import { SearchBox } from '../../kit/form.tsx';
import { Card, Tabs } from '../../kit/layout.tsx';
import { Status, type StatusName, When } from '../../kit/status.tsx';
import { numeric, Table, type TableColumn } from '../../kit/table.tsx';
import { arrange, connectedTo } from './arrange.ts';

type Box = Node<{ node: FlowNode }>;

const SIZE = { width: 220, height: 54 };
/** Tables have the longest names, and nothing to their right. */
const TABLE_WIDTH = 280;
const PITCH = { x: 268, y: 66 };
const MARGIN = 24;
/** A graph too wide for this zoom, or too tall, is shown from its top left, and not shrunk until nothing can be read. */
const LEAST_FITTED_ZOOM = 0.75;
const ICONS = { stream: CloudDownload, model: SquareCode, table: Database };
const STAGES = { stream: 'extract', model: 'transform', table: 'deliver' };
const HANDLES = [
  { type: 'target', position: Position.Left, x: 0, y: SIZE.height / 2 },
  { type: 'source', position: Position.Right, x: SIZE.width, y: SIZE.height / 2 },
] satisfies Node['handles'];

const COLUMNS: TableColumn<FlowNode>[] = [
  { title: 'Name', cell: (node) => <Link href={linkToNode(node) ?? '/transformations'}>{node.name}</Link> },
  { title: 'Kind', cell: ({ kind, group }) => `${kind} · ${group}`, width: 200 },
  { title: 'Status', cell: (node) => <LiveStatus node={node} />, width: 190 },
  { title: 'Problem', cell: ({ problem }) => <span title={problem?.message}>{problem?.message}</span> },
  numeric('Rows', (node) => node.rows),
  { title: 'Updated', cell: ({ freshAt }) => freshAt && <When time={freshAt} />, align: 'right', width: 130 },
];

export default function Flow({ nodes }: { nodes: readonly FlowNode[] }): ReactNode {
  const [view, setView] = useState<'Graph' | 'List'>('Graph');
  const [typed, setSearch] = useState('');
  const search = useDeferredValue(typed);
  const shown = useMemo(() => connectedTo(nodes, ({ name }) => matches(name, search)), [nodes, search]);
  const count = (kind: FlowNode['kind']): string => countOf(shown.filter((node) => node.kind === kind).length, kind);
  return (
    <Card
      title="Flow"
      lead={[count('stream'), count('model'), count('table')].join(' · ')}
      actions={
        <>
          <SearchBox label="Follow a stream, model or table" value={typed} onChange={setSearch} />
          <Tabs label="View" names={['Graph', 'List']} value={view} onChange={setView} />
        </>
      }
    >
      {view === 'Graph' ? (
        <Graph key={search} nodes={shown} />
      ) : (
        <Table label="Flow" rows={shown} keyOf={({ id }) => id} columns={COLUMNS} />
      )}
    </Card>
  );
}

function Graph({ nodes }: { nodes: readonly FlowNode[] }): ReactNode {
  const frame = useRef<HTMLDivElement>(null);
  const [pointed, setPointed] = useState<string>();
  const boxes = useMemo(() => {
    const slots = arrange(nodes);
    return nodes.map((node): Box => {
      const { column = 0, row = 0 } = slots.get(node.id) ?? {};
      const position = { x: column * PITCH.x, y: row * PITCH.y };
      return {
        id: node.id,
        type: 'box',
        data: { node },
        position,
        handles: HANDLES,
        ...SIZE,
        ...(node.kind === 'table' && { width: TABLE_WIDTH }),
      };
    });
  }, [nodes]);
  const plainEdges = useMemo(
    () =>
      nodes.flatMap(({ id, inputs }) => inputs.map((source): Edge => ({ id: `${source} ${id}`, source, target: id }))),
    [nodes],
  );
  const edges = useMemo(
    () =>
      plainEdges.map((edge) =>
        edge.source === pointed || edge.target === pointed ? { ...edge, className: 'lit' } : edge,
      ),
    [plainEdges, pointed],
  );

  const fit = (graph: ReactFlowInstance<Box>): void => {
    const { clientWidth = 0, clientHeight = 0 } = frame.current ?? {};
    const { width, height } = graph.getNodesBounds(boxes);
    const fitting = Math.min(1, (clientWidth - 2 * MARGIN) / width);
    const zoom = Math.max(fitting, LEAST_FITTED_ZOOM);
    const centred = (room: number, size: number): number => Math.max(MARGIN, (room - size * zoom) / 2);
    void graph.setViewport({ zoom, x: centred(clientWidth, width), y: centred(clientHeight, height) });
  };

  return (
    <div ref={frame} className="graph">
      <ReactFlow
        nodes={boxes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        onInit={fit}
        onNodeMouseEnter={(_, { id }) => setPointed(id)}
        onNodeMouseLeave={() => setPointed(undefined)}
        onlyRenderVisibleElements
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        panOnScroll

        minZoom={0.3}
        maxZoom={1.5}
      >
        <Background gap={20} />
        <Controls showInteractive={false} position="bottom-right" orientation="horizontal" />
      </ReactFlow>
    </div>
  );
}

function LiveStatus({ node, isCompact }: { node: FlowNode; isCompact?: boolean }): ReactNode {
  const subject = node.id.slice(node.kind.length + 1);
  const status: StatusName | undefined = useLive(
    ({ run }) => run?.steps.find((step) => step.subject === subject && step.stage === STAGES[node.kind])?.status,
  );
  return <Status of={status ?? node.status} isCompact={isCompact} />;
}

const NODE_TYPES = {
  box: memo(function FlowBox({ data: { node } }: NodeProps<Box>): ReactNode {
    const Icon = ICONS[node.kind];
    return (
      <Link
        href={linkToNode(node) ?? '/transformations'}
        className={`box is-${node.kind} ${node.status}`}
        title={node.problem?.message ?? `${node.name} · ${node.group}`}
      >
        <Handle type="target" position={Position.Left} isConnectable={false} />
        <span className="tile">
          <Icon />
        </span>
        <span className="grow">
          <strong className="clipped">{node.name}</strong>
          <span className="muted small clipped">
            {node.rows === undefined ? node.group : countOf(node.rows, 'row')}
            {node.freshAt && ' · '}
            {node.freshAt && <When time={node.freshAt} />}
          </span>
        </span>
        <LiveStatus node={node} isCompact />
        <Handle type="source" position={Position.Right} isConnectable={false} />
      </Link>
    );
  }),
};
