#include "unit/upsert/test_partition.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "common/big_decimal.h"
#include "common/log.h"
#include "segment/table_spec.h"
#include "storage/string_file.h"
#include "support/segments.h"
#include "upsert/compaction.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

constexpr const char* kFolder = "/keys";

void pushJson(const Json& value, Vector& out) {
  if (out.type().is_array) {
    for (const Json& element : value) pushJson(element, out.mutableElements());
    out.pushArray();
  } else if (out.type() == TypeId::kBigDecimal) {
    out.push(BigDecimal::parse(value.get<std::string>())->encode());
  } else if (out.type().physical() == Physical::kText) {
    out.push(value.get<std::string>());
  } else if (out.type().physical() == Physical::kReal) {
    out.push(value.get<double>());
  } else {
    out.push(value.get<int64_t>());
  }
}

void pushDefault(const Field& field, Vector& out) {
  (field.type.is_array ? out.mutableElements() : out).pushValue(field.default_value);
  if (field.type.is_array) out.pushArray();
  out.markLastNull();
}

Json jsonAt(const Vector& values, size_t row) {
  if (values.isNull(row)) return nullptr;
  if (values.type().is_array) {
    Json list = Json::array();
    for (uint32_t i = values.offsets()[row]; i < values.offsets()[row + 1]; ++i) {
      list.push_back(jsonAt(values.elements(), i));
    }
    return list;
  }
  if (values.type() == TypeId::kBigDecimal) {
    return BigDecimal::decode(values.at<std::string_view>(row)).toString();
  }
  return withPhysicalType(values.type().physical(),
                          [&]<typename T>() { return Json(values.at<T>(row)); });
}

Batch readRows(const Segment& segment, std::span<const RowId> rows, const SegmentSpec& spec) {
  Batch batch(spec.types());
  batch.row_count = rows.size();
  for (size_t i = 0; i < spec.columns.size() && !rows.empty(); ++i) {
    segment.findColumn(spec.columns[i].id)->read(rows, true, batch.columns[i]);
  }
  return batch;
}

std::shared_ptr<const SealedSegment> sealRows(const Segment& rows, RowId row_count,
                                              const SegmentSpec& spec,
                                              const SectionSource& sections) {
  StringFile file;
  failIfError(writeSegment(rows, row_count, spec, "segment", file, sections).status());
  return valueOrFail(openBytes(file.take()));
}

}  // namespace

TestPartition::TestPartition(std::string_view columns, std::string_view keys,
                             std::string_view primary_key) {
  setLogLevel(LogLevel::kError);
  Json fields = Json::array();
  for (const std::string_view column : absl::StrSplit(columns, ", ")) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(column, ' ');
    const size_t brackets = parts.second.find("[]");
    fields.push_back({{"name", parts.first},
                      {"dataType", parts.second.substr(0, brackets)},
                      {"singleValueField", brackets == std::string::npos}});
  }
  Json time = fields.back();
  fields.erase(fields.size() - 1);
  time.update({{"format", "1:MILLISECONDS:EPOCH"}, {"granularity", "1:MILLISECONDS"}});
  schema = valueOrFail(parseSchema(Json{
      {"schemaName", "t"},
      {"dimensionFieldSpecs", fields},
      {"dateTimeFieldSpecs", {time}},
      {"primaryKeyColumns",
       Json::parse(primary_key)}}.dump()));
  const TableConfig config = valueOrFail(parseTableConfig(fmt::format(
      R"({{"tableName": "t", "tableType": "REALTIME", "segmentsConfig": {{"timeColumnName": "ts"}},
          "ingestionConfig": {{"streamIngestionConfig": {{"streamConfigMaps": [
            {{"streamType": "local"}}]}}}}, {}}})",
      keys)));
  failIfError(checkTableAgainstSchema(config, schema));
  spec = segmentSpecFor(schema, config);
  rules = resolveUpsert(*config.upsert, schema);
}

uint32_t TestPartition::compact(size_t file) {
  const DroppableRows droppable = findDroppableRows(durable.files, spec, rules)[file];
  if (droppable.is_removable) {
    durable.files.erase(durable.files.begin() + static_cast<ptrdiff_t>(file));
    return droppable.count;
  }
  std::shared_ptr<const SealedSegment>& segment = durable.files[file].segment;
  const Compaction plan = planCompaction(*segment, droppable.arrivals);
  ConsumingSegment kept(spec);
  if (!plan.kept_rows.empty()) kept.append(readRows(*segment, plan.kept_rows, spec).view());
  segment = sealRows(kept, kept.rowCount(), spec, plan.sections);
  return droppable.count;
}

TestReplica::TestReplica(TestPartition& partition, size_t memory_bytes)
    : partition_(partition), memory_(memory_bytes) {
  start();
}

void TestReplica::start() {
  keys_ = std::make_unique<KeyedPartition>(files_, kFolder, memory_);
  begin(partition_.durable.next_sequence);
  follow();
}

void TestReplica::begin(uint32_t sequence) {
  sequence_ = sequence;
  position_ = partition_.starts[sequence];
  rows_ = std::make_shared<ConsumingSegment>(partition_.spec);
  offsets_.clear();
  keys_->begin(sequence, rows_, "consuming", partition_.rules);
}

void TestReplica::read(std::optional<size_t> position) {
  const size_t end = position.value_or(partition_.stream.size());
  Batch batch(partition_.spec.types());
  for (size_t offset = position_; offset < end; ++offset, ++batch.row_count) {
    const Json row = Json::parse(partition_.stream[offset]);
    for (size_t i = 0; i < batch.columns.size(); ++i) {
      if (row.at(i).is_null()) {
        pushDefault(partition_.schema.fields[i], batch.columns[i]);
      } else {
        pushJson(row[i], batch.columns[i]);
      }
    }
  }
  while (!valueOrFail(keys_->prepare())) {
  }
  failIfError(keys_->reserveMemory());
  const AppendedRows kept = valueOrFail(keys_->append(batch.view(), merged_bytes_max_));
  if (kept.excess_position) {
    ++declined_count_;
    read(position_ + *kept.excess_position);
    return read(end);
  }
  for (const uint32_t row : kept.positions) offsets_.push_back(position_ + row);
  overflow_count_ += kept.overflow_count;
  position_ = end;
}

void TestReplica::add(const std::vector<TestRow>& rows) {
  partition_.stream.insert(partition_.stream.end(), rows.begin(), rows.end());
  read();
}

EndedHistory TestReplica::end() {
  if (partition_.starts.size() == sequence_ + 1) partition_.starts.push_back(position_);
  const auto past_end = std::ranges::lower_bound(offsets_, partition_.starts[sequence_ + 1]);
  EndedHistory history = keys_->end(static_cast<RowId>(past_end - offsets_.begin()));
  begin(sequence_ + 1);
  return history;
}

void TestReplica::seal() {
  const std::shared_ptr<ConsumingSegment> rows = rows_;
  const std::vector<size_t> offsets = offsets_;
  const EndedHistory history = end();
  const auto row_count = std::ranges::lower_bound(offsets, position_) - offsets.begin();
  partition_.durable.files.push_back({sequence_ - 1, sealRows(*rows, static_cast<RowId>(row_count),
                                                              partition_.spec, history.sections)});
  partition_.durable.next_sequence = sequence_;
  follow();
}

bool TestReplica::follow() {
  if (valueOrFail(keys_->follow(partition_.durable))) return true;
  keys_->abandon();
  begin(partition_.durable.next_sequence);
  if (!valueOrFail(keys_->follow(partition_.durable))) fail(ErrorCode::kInternal, "cannot follow");
  return false;
}

void TestReplica::checkpoint() {
  follow();
  while (!valueOrFail(keys_->prepare()) || keys_->isSaving()) std::this_thread::yield();
}

void TestReplica::cutPower() {
  keys_.reset();
  files_.crash();
  start();
}

void TestReplica::loseDisk() {
  keys_.reset();
  failIfError(files_.remove(kFolder));
  start();
}

std::vector<TestRow> TestReplica::rows(bool with_every_version) const {
  return rowsOf(keys_->snapshot(0, with_every_version).value());
}

std::vector<TestRow> TestReplica::rowsOf(const PartitionSnapshot& snapshot) const {
  std::vector<TestRow> rows;
  for (const PartitionSnapshot::Part& part : snapshot.segments) {
    const LiveRows* live = part.rows.live_rows.get();
    std::vector<RowId> ids;
    for (RowId row = 0; row < part.rows.row_count; ++row) {
      if (live == nullptr || (((*live)[row / 64] >> (row % 64)) & 1) != 0) ids.push_back(row);
    }
    const Batch batch = readRows(*part.rows.segment, ids, partition_.spec);
    for (size_t row = 0; row < ids.size(); ++row) {
      Json values = Json::array();
      for (const Vector& column : batch.columns) values.push_back(jsonAt(column, row));
      rows.push_back(values.dump());
    }
  }
  std::ranges::sort(rows);
  return rows;
}

}  // namespace gamay
