// The pages on what the cluster is doing: its nodes, tasks and queries.
import { call, OWN_QUERY_MARK, records, type Row, sqlText } from "./api";
import { actionButton, badge, bar, card, type Child, div, h, loaded, stats } from "./dom";
import { count, size, sum, textOf, time } from "./format";
import { type Column, grid } from "./grid";
import { TABLE_COLUMN } from "./streams";

const PERIOD_MS = 2000;

function stateBadge(state: unknown): Child {
  const isDone = state === "COMPLETED" || state === "FINISHED";
  return badge(String(state).toLowerCase().replace("_", " "), state === "FAILED" ? "bad" : isDone ? "good" : "plain");
}

async function health(): Promise<Child[]> {
  const [nodes, tables] = await Promise.all([
    records("SELECT * FROM system.nodes ORDER BY role, node_id"),
    records("SELECT table_name, segments, unserved_segments, bytes FROM system.tables WHERE state IS NOT NULL"),
  ]);
  const liveCount = nodes.filter((node) => node.is_live).length;
  const unserved = sum(tables, "unserved_segments");
  const hasLeader = nodes.some((node) => node.is_leader);
  const stateOf = (node: Row): Child =>
    node.is_live ? badge(node.is_enabled ? "live" : "disabled", node.is_enabled ? "good" : "plain") : badge("down", "bad");
  const columns: Column[] = [
    { title: "Node", key: "node_id" },
    { title: "Role", key: "role", show: (role, node) => textOf(role).toLowerCase() + (node.is_leader ? " (leader)" : "") },
    { title: "State", key: "is_live", show: (_, node) => stateOf(node) },
    { title: "Address", key: "host", show: (host, node) => (node.port ? `${textOf(host)}:${textOf(node.port)}` : "") },
    { title: "Tags", key: "tags", className: "wide" },
  ];
  return [
    stats({
      Health: hasLeader && liveCount === nodes.length && unserved === 0 ? "Healthy" : "Degraded",
      "Live nodes": `${liveCount} of ${nodes.length}`,
      Segments: count(sum(tables, "segments")),
      "Unserved segments": count(unserved),
      Size: size(sum(tables, "bytes")),
    }),
    card("Nodes", grid(nodes, columns, "No node has joined.")),
  ];
}

export function clusterPage(): Child[] {
  return [h("h1", {}, "Cluster"), loaded(health, PERIOD_MS)];
}

async function taskList(): Promise<Child[]> {
  const columns: Column[] = [
    { title: "Task", key: "task_name", className: "code" },
    TABLE_COLUMN,
    { title: "State", key: "state", show: stateBadge },
    { title: "Done", key: "completed", show: (done, task) => `${count(done)} of ${count(task.subtasks)}`, className: "number" },
    { title: "", key: "completed", show: (done, task) => bar(Number(done) / Number(task.subtasks)) },
    { title: "Started", key: "created_at", show: time },
    { title: "Error", key: "error", className: "wide" },
  ];
  return [grid(await records("SELECT * FROM system.tasks ORDER BY created_at DESC LIMIT 200"), columns, "No task has run.")];
}

export function tasksPage(): Child[] {
  return [h("h1", {}, "Tasks"), div("card", loaded(taskList, PERIOD_MS))];
}

async function queryLists(report: Element): Promise<Child[]> {
  const rows = await records(
    `SELECT * FROM system.queries WHERE sql NOT LIKE ${sqlText(`${OWN_QUERY_MARK}%`)}
     ORDER BY state = 'RUNNING' DESC, started_at DESC LIMIT 200`,
  );
  const cancel = (query: Row): Child =>
    actionButton("Cancel", report, () => call("DELETE", `/query/${encodeURIComponent(textOf(query.broker))}/${textOf(query.request_id)}`));
  const common: Column[] = [
    { title: "Started", key: "started_at", show: time },
    { title: "User", key: "user_name" },
    { title: "Time, ms", key: "elapsed_ms", show: (ms) => Number(ms).toFixed(1), className: "number" },
    { title: "SQL", key: "sql", className: "code" },
  ];
  const outcome: Column[] = [
    { title: "Rows", key: "result_rows", show: count, className: "number" },
    { title: "Outcome", key: "state", show: (state, query) => (query.error ? badge(textOf(query.error), "bad") : stateBadge(state)) },
  ];
  const running = rows.filter((row) => row.state === "RUNNING");
  return [
    card("Running", grid(running, [...common, { title: "", key: "state", show: (_, row) => cancel(row) }], "No query is running.")),
    card("Finished", grid(rows.slice(running.length), [...common, ...outcome], "No query has finished yet.")),
  ];
}

export function queriesPage(): Child[] {
  const report = div("");
  return [h("h1", {}, "Queries"), report, loaded(() => queryLists(report), PERIOD_MS)];
}
