#include "query/explain.h"

#include <fmt/ranges.h>

#include <cmath>

#include "query/operator_tree.h"

namespace gamay {
namespace {

double millisOf(const OperatorProfile& work) {
  const int64_t micros = work.nanoseconds / 1000;
  return static_cast<double>(micros) / 1000;
}

int64_t estimateOf(const OperatorTree& tree) {
  return std::llround(std::min(tree.estimated_rows.value_or(0), 9e18));
}

// Pinot's single-stage shape. A heading has no id, and is no parent.
void addTableRows(const OperatorTree& tree, int64_t parent, int64_t& last_id, Batch& rows) {
  const int64_t id = tree.is_heading ? -1 : ++last_id;
  ++rows.row_count;
  rows.columns[0].push(std::string_view(tree.text));
  rows.columns[1].push(id);
  rows.columns[2].push(tree.is_heading ? int64_t{-1} : parent);
  if (tree.work) {
    rows.columns[3].push(static_cast<int64_t>(tree.work->rows_out));
    rows.columns[4].push(millisOf(*tree.work));
    rows.columns[5].push(estimateOf(tree));
    if (!tree.estimated_rows) rows.columns[5].markLastNull();
  } else {
    for (Vector& column : std::span(rows.columns).subspan(3)) column.pushNull();
  }
  for (const OperatorTree& input : tree.inputs) {
    addTableRows(input, tree.is_heading ? parent : id, last_id, rows);
  }
}

void addLines(const OperatorTree& tree, size_t depth, std::vector<std::string>& lines) {
  std::string& line = lines.emplace_back(std::string(2 * depth, ' ') + tree.text);
  std::vector<std::string> figures;
  if (tree.work) {
    figures.push_back(
        fmt::format("rows:{},timeMs:{:.3f}", tree.work->rows_out, millisOf(*tree.work)));
  }
  if (tree.estimated_rows) figures.push_back(fmt::format("estimated:{}", estimateOf(tree)));
  if (!figures.empty()) line += fmt::format(" [{}]", fmt::join(figures, ","));
  for (const OperatorTree& input : tree.inputs) addLines(input, depth + 1, lines);
}

Batch asTable(const OperatorTree& tree, const QueryResult& result) {
  Batch rows(result.column_types);
  int64_t last_id = 0;
  addTableRows(tree, 0, last_id, rows);
  return rows;
}

Batch asText(const OperatorTree& tree, std::string_view sql, const QueryResult& result) {
  std::vector<std::string> lines;
  addLines(tree, 0, lines);
  Batch rows(result.column_types);
  if (result.multistage) {
    std::string text = "Execution Plan\n";
    for (const std::string& line : lines) text.append(line) += '\n';
    rows.columns[0].push(sql);
    rows.columns[1].push(std::string_view(text));
  } else {
    for (const std::string_view line : lines) rows.columns[0].push(line);
  }
  rows.row_count = rows.columns[0].size();
  return rows;
}

}  // namespace

void describeExplanation(const PlannedQuery& query, QueryResult& result) {
  if (query.options.dialect != Dialect::kSingleStage) {
    result.column_names = {"plan"};
    if (query.options.dialect == Dialect::kMultiStage) result.column_names = {"SQL", "PLAN"};
    result.column_types.assign(result.column_names.size(), TypeId::kString);
    return;
  }
  result.column_names = {"Operator", "Operator_Id", "Parent_Id",
                         "Rows",     "Time_Ms",     "Estimated_Rows"};
  result.column_types = {TypeId::kString, TypeId::kInt,    TypeId::kInt,
                         TypeId::kLong,   TypeId::kDouble, TypeId::kLong};
  if (query.explain != sql::ExplainMode::kAnalyze) {
    result.column_names.resize(3);
    result.column_types.resize(3);
  }
}

Status explainInto(QueryResult& result, const PlannedQuery& query, std::string_view sql) {
  const OperatorTree tree = describeOperators(query, result);
  Batch rows = query.options.dialect == Dialect::kSingleStage ? asTable(tree, result)
                                                              : asText(tree, sql, result);
  GAMAY_RETURN_IF_ERROR(result.memory->resize(rows.memoryBytes()));
  result.row_count = rows.row_count;
  result.batches.push_back(std::move(rows));
  return {};
}

}  // namespace gamay
