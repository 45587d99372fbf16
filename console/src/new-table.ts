// From a file or a topic to a table, by way of a proposal that can be edited.
import { call, type Row } from "./api";
import { actionButton, card, type Child, div, field, fill, h } from "./dom";
import { grid } from "./grid";

type Spec = { name: string; dataType: string; singleValueField?: boolean };

interface Bundle {
  tableName: string;
  schema: Record<string, Spec[] | undefined>;
}

interface Proposal {
  inputFormat: string;
  remarks: Record<string, string>;
  tableConfigs: Bundle;
}

const ROLES = { dimensionFieldSpecs: "dimension", metricFieldSpecs: "metric", dateTimeFieldSpecs: "time" };

function formWith(file: File): FormData {
  const form = new FormData();
  form.append("file", file);
  return form;
}

function columnsOf({ tableConfigs, remarks }: Proposal): Row[] {
  const notes = new Map(Object.entries(remarks));
  return Object.entries(ROLES).flatMap(([list, role]) =>
    (tableConfigs.schema[list] ?? []).map(({ name, dataType, singleValueField = true }) => ({
      name,
      type: dataType + (singleValueField ? "" : " ARRAY"),
      role,
      remark: notes.get(name) ?? "",
    })),
  );
}

async function create(json: string, inputFormat: string, file?: File): Promise<void> {
  await call("POST", "/tableConfigs", json);
  const name = (JSON.parse(json) as Bundle).tableName;
  if (file) {
    const parameters = new URLSearchParams({
      tableNameWithType: `${name}_OFFLINE`,
      batchConfigMapStr: JSON.stringify({ inputFormat }),
    });
    // Without the empty table, the user can mend the definition and try again.
    await call("POST", `/ingestFromFile?${parameters}`, formWith(file)).catch(async (error: unknown) => {
      await call("DELETE", `/tableConfigs/${encodeURIComponent(name)}`);
      throw error;
    });
  }
  location.hash = `#/tables/${encodeURIComponent(name)}`;
}

function review(proposal: Proposal, file?: File): Child {
  const value = JSON.stringify(proposal.tableConfigs, null, 2);
  const json = h("textarea", { value, rows: 18, spellcheck: false, ariaLabel: "Schema and table config" });
  const report = div("");
  const button = actionButton("Create table", report, () => create(json.value, proposal.inputFormat, file));
  button.className = "primary";
  const columns = [
    { title: "Column", key: "name" },
    { title: "Type", key: "type", className: "code" as const },
    { title: "Role", key: "role" },
    { title: "Remark", key: "remark", className: "wide" as const },
  ];
  return card(
    `Inferred schema of ${proposal.tableConfigs.tableName}`,
    grid(columnsOf(proposal), columns, ""),
    h("details", {}, h("summary", {}, "Edit the schema and table config"), json),
    report,
    div("row", button),
  );
}

export function newTablePage(): Child[] {
  const name = h("input", { placeholder: "By default, after the file or topic", size: 34 });
  const picker = h("input", { type: "file" });
  const brokers = h("input", { placeholder: "localhost:9092" });
  const topic = h("input");
  const proposal = div("");

  const fromFile = actionButton("Infer from the file", proposal, async () => {
    const file = picker.files?.[0];
    if (!file) throw new Error("Choose a file first.");
    const parameters = new URLSearchParams({ tableName: name.value });
    fill(proposal, review(await call("POST", `/infer/file?${parameters}`, formWith(file)), file));
  });
  const fromTopic = actionButton("Infer from the topic", proposal, async () => {
    const brokerList = brokers.value || brokers.placeholder;
    const parameters = new URLSearchParams({ tableName: name.value, brokerList, topic: topic.value });
    fill(proposal, review(await call("POST", `/infer/topic?${parameters}`)));
  });
  picker.onchange = () => fromFile.click();

  return [
    h("h1", {}, "New table"),
    div("row", field("Name", name)),
    div(
      "pair",
      card("From a file", div("quiet", "CSV, JSON, Parquet, ORC or Avro."), div("row", field("File", picker), fromFile)),
      card(
        "From a Kafka topic",
        div("quiet", "Its latest JSON messages are sampled."),
        div("row", field("Brokers", brokers), field("Topic", topic), fromTopic),
      ),
    ),
    proposal,
  ];
}
