#include "ingest/flattener.h"

#include "common/value_text.h"
#include "ingest/row_writer.h"

namespace gamay {
namespace {

// About what a value takes in a segment. It depends on nothing else, so that replicas agree.
size_t bytesOf(const Vector& values, size_t row) {
  if (values.type().is_array) {
    size_t bytes = 0;
    for (uint32_t i = values.offsets()[row]; i < values.offsets()[row + 1]; ++i) {
      bytes += bytesOf(values.elements(), i);
    }
    return bytes;
  }
  const bool is_text = values.type().physical() == Physical::kText;
  return sizeof(int64_t) + (is_text ? values.at<std::string_view>(row).size() : 0);
}

}  // namespace

Flattener::Flattener(const FlatteningPlan& plan, const TableConfig& config, const Clock& clock)
    : plan_(plan),
      continue_on_error_(config.continue_on_error),
      documents_(plan.paths.size()),
      seen_(plan.paths.size()),
      places_(plan.paths.size()) {
  for (const FlatteningPlan::Output& output : plan.outputs) {
    gathered_.emplace_back(output.field.type);
    if (output.is_top_level) continue;
    writers_.emplace_back(output.field, config, clock);
    written_.push_back(&output);
  }
}

Flattener::Rows Flattener::run(const BatchView& records, size_t first, RowFaults& faults) {
  records_ = &records;
  record_of_.clear();
  for (ColumnWriter& writer : writers_) writer.clear();
  size_t total_bytes = 0;
  auto record = static_cast<uint32_t>(first);
  for (; record < records.rows.size && record_of_.size() < kRowsMax && total_bytes < kBytesMax;
       ++record) {
    if (faults.contains(record)) continue;
    try {
      flatten(record);
      total_bytes += bytes_;
    } catch (const Failure& failure) {
      faults.emplace(record, failure.status().message());
      record_of_.resize(first_row_);
      for (ColumnWriter& writer : writers_) writer.truncate(first_row_);
    }
  }

  Rows flat{{.rows = Selection::first(record_of_.size())}, Selection::of(record_of_), record};
  size_t next_writer = 0;
  for (size_t i = 0; i < plan_.outputs.size(); ++i) {
    const FlatteningPlan::Output& output = plan_.outputs[i];
    if (output.is_top_level) gathered_[i].gather(*records.columns[output.paths[0]], flat.record_of);
    flat.rows.columns.push_back(output.is_top_level ? &gathered_[i]
                                                    : &writers_[next_writer++].vector());
  }
  return flat;
}

void Flattener::flatten(uint32_t record) {
  undoTo(0);
  record_ = record;
  first_row_ = record_of_.size();
  bytes_ = 0;
  repeated_bytes_ = 0;
  for (const FlatteningPlan::Output& output : plan_.outputs) {
    if (output.is_top_level)
      repeated_bytes_ += bytesOf(*records_->columns[output.paths[0]], record);
  }
  for (size_t path = 0; path < plan_.paths.size(); ++path) {
    if (plan_.paths[path].is_parsed) parseField(path);
  }
  unnest(0);
}

void Flattener::parseField(size_t path) {
  const Vector& texts = *records_->columns[path];
  if (texts.isNull(record_)) return;
  const auto text = texts.at<std::string_view>(record_);
  if (!text.starts_with('{') && !text.starts_with('[')) return;
  std::optional<JsonDocument>& document = documents_[path];
  if (!document) document.emplace();
  if (const JsonNode* root = document->parse(text)) return enter(path, {root, &*document});
  if (!plan_.paths[path].is_output && !continue_on_error_) {
    fail(ErrorCode::kInvalidArgument, "field {}: {} is not well-formed JSON",
         plan_.record_fields[path].name, quoteForMessage(text));
  }
}

void Flattener::enter(size_t path, Place place) {
  earlier_places_.emplace_back(path, std::exchange(places_[path], place));
  seen_[path] = true;
  enterMembers(path, place);
}

void Flattener::enterMembers(size_t path, Place place) {
  const auto& members = plan_.paths[path].members;
  if (place.node->kind != JsonKind::kObject || members.empty()) return;
  for (const JsonNode& child : place.node->children()) {
    const auto member = members.find(child.key);
    if (member != members.end()) enter(member->second, {&child, place.document});
  }
}

void Flattener::undoTo(size_t mark) {
  for (; earlier_places_.size() > mark; earlier_places_.pop_back()) {
    places_[earlier_places_.back().first] = earlier_places_.back().second;
  }
}

void Flattener::unnest(size_t level) {
  if (level == plan_.unnested.size()) return addRow();
  const size_t path = plan_.unnested[level];
  const Place list = places_[path];
  if (list.node == nullptr || list.node->kind != JsonKind::kArray) return unnest(level + 1);
  const size_t mark = earlier_places_.size();
  if (list.node->integer == 0) {
    static constexpr JsonNode kNull;
    enter(path, {&kNull, list.document});
    unnest(level + 1);
    return undoTo(mark);
  }
  for (const JsonNode& element : list.node->children()) {
    // As in Pinot, the list's own name goes on standing for a whole list of objects.
    if (element.kind == JsonKind::kObject) {
      enterMembers(path, {&element, list.document});
    } else {
      enter(path, {&element, list.document});
    }
    unnest(level + 1);
    undoTo(mark);
  }
}

void Flattener::addRow() {
  for (size_t i = 0; i < writers_.size(); ++i) {
    addOutput(*written_[i], writers_[i]);
    writers_[i].endRow();
    bytes_ += bytesOf(writers_[i].vector(), record_of_.size());
  }
  record_of_.push(record_);
  bytes_ += repeated_bytes_;
  const size_t rows = record_of_.size() - first_row_;
  if (rows > kRowsMax || (rows > 1 && bytes_ > kBytesMax)) {
    fail(ErrorCode::kInvalidArgument,
         "unnesting it gives more than {} rows or {} MiB; split it, or unnest fewer fields",
         kRowsMax, kBytesMax >> 20);
  }
}

void Flattener::addOutput(const FlatteningPlan::Output& output, ColumnWriter& writer) {
  for (const size_t path : output.paths) {
    const Place place = places_[path];
    if (place.node == nullptr) {
      const Vector& field = *records_->columns[path];
      if (!field.isNull(record_)) return copier_.add(field, field.type(), record_, writer);
    } else if (place.node->kind == JsonKind::kArray) {
      return addList(place, writer);
    } else if (place.node->kind != JsonKind::kNull) {
      return addValue(place, writer);
    }
  }
}

void Flattener::addList(Place list, ColumnWriter& writer) {
  const bool is_primitive = list.node->integer == 0 || !list.node[1].isContainer();
  const bool is_one_text = writer.field().type.id == TypeId::kString &&
                           (plan_.lists_as_json == ListsAsJson::kAll ||
                            (plan_.lists_as_json == ListsAsJson::kNonPrimitive && !is_primitive));
  if (is_one_text || writer.keepsListsAsJson()) return addValue(list, writer);
  for (const JsonNode& element : list.node->children()) addValue({&element, list.document}, writer);
}

void Flattener::addValue(Place value, ColumnWriter& writer) {
  const JsonNode& node = *value.node;
  switch (node.kind) {
    case JsonKind::kNull:
      return;
    case JsonKind::kBoolean:
      return writer.addBoolean(node.integer != 0);
    case JsonKind::kInteger:
      return writer.addInteger(node.integer);
    case JsonKind::kReal:
      if (writer.field().type.id == TypeId::kDouble) return writer.addReal(node.real);
      [[fallthrough]];
    case JsonKind::kBigInteger:
      return writer.addNumber(value.document->spelling(node));
    case JsonKind::kString:
      return writer.addText(node.text);
    case JsonKind::kArray:
    case JsonKind::kObject:
      scratch_.clear();
      appendJson(scratch_, node, value.document);
      return writer.addNested(scratch_);
  }
}

ConversionCounts Flattener::counts() const {
  ConversionCounts total;
  for (const ColumnWriter& writer : writers_) addCounts(total, writer.counts());
  return total;
}

}  // namespace gamay
