// What nodes send each other: a connection's frames, and each kind of body.
#include "cluster/records.h"
#include "cluster/task_record.h"
#include "common/batch_codec.h"
#include "common/check.h"
#include "fuzz/fuzz_target.h"
#include "net/frames.h"
#include "net/rpc_protocol.h"
#include "planner/plan_codec.h"
#include "support/random_rows.h"
#include "unit/planner/sample_catalog.h"

namespace gamay::fuzz {
namespace {

std::vector<std::string> messagesIn(std::string_view bytes, size_t bytes_per_read) {
  std::vector<std::string> messages;
  FrameReader reader(1000);
  for (size_t start = 0; start < bytes.size(); start += bytes_per_read) {
    reader.read(bytes.substr(start, bytes_per_read), [&](Message message) {
      if (message.kind == MessageKind::kOpen) decodeCallHeader(message.bytes);
      if (message.kind == MessageKind::kFailure) std::ignore = decodeFailure(message.bytes);
      messages.push_back(std::move(message.bytes));
    });
  }
  return messages;
}

void readFrames(std::string_view bytes) {
  const std::vector<std::string> at_once = messagesIn(bytes, bytes.size());
  GAMAY_CHECK(at_once == messagesIn(bytes, 3));
}

constexpr std::array<void (*)(std::string_view), 7> kParsers = {
    readFrames,
    [](std::string_view bytes) { describeRows(valueOrFail(decodeBatch(bytes))); },
    [](std::string_view bytes) { encodePlan(valueOrFail(decodePlan(bytes))); },
    [](std::string_view bytes) { encodeParameters(valueOrFail(decodeParameters(bytes))); },
    [](std::string_view bytes) { valueOrFail(decodeRecord<SegmentRecord>(bytes)); },
    [](std::string_view bytes) { valueOrFail(decodeRecord<TableRecord>(bytes)); },
    [](std::string_view bytes) { valueOrFail(decodeRecord<SubtaskRecord>(bytes)); },
};

void parse(std::string_view input) {
  const size_t choice = takeChoice(input, kParsers.size());
  kParsers[choice](input);
}

std::string sampleFrames() {
  FrameWriter writer;
  writer.add({1, MessageKind::kOpen, encodeCallHeader({"server", "method"})});
  writer.add({2, MessageKind::kFailure, encodeFailure({ErrorCode::kTimeout, "late"})});
  writer.add({1, MessageKind::kRequest, "request"});
  std::string bytes;
  writer.fill(bytes, SIZE_MAX);
  return bytes;
}

std::string sampleBatch() {
  using enum TypeId;
  std::mt19937_64 random(1);
  Batch batch;
  batch.row_count = 4;
  for (const Type type : {Type(kLong), Type(kDouble), Type(kString), Type(kString).array()})
    batch.columns.push_back(randomColumn({type, 3, 1, 0.3}, batch.row_count, random));
  return encodeBatch(batch);
}

std::vector<std::string> seeds() {
  std::vector<std::string> seeds = {withChoice(0, sampleFrames()), withChoice(1, sampleBatch()),
                                    withChoice(4, encodeRecord(SegmentRecord())),
                                    withChoice(5, encodeRecord(TableRecord())),
                                    withChoice(6, encodeRecord(SubtaskRecord()))};
  for (const std::string_view sql :
       {"SELECT upper(Name), SUM(dec), COUNT(DISTINCT i) FROM wines WHERE l IN (1, 2) GROUP BY 1",
        "SELECT RANK() OVER (ORDER BY d), colour FROM wines w JOIN grapes g ON w.Name = g.name",
        "SELECT CASE WHEN b THEN 1.5 END FROM wines UNION SELECT f FROM wines ORDER BY 1 LIMIT "
        "2"}) {
    const PlannedQuery planned = valueOrFail(planSample(sql, Dialect::kStandard));
    seeds.push_back(withChoice(2, encodePlan(*planned.plan)));
    seeds.push_back(withChoice(3, encodeParameters(planned.parameters)));
  }
  return seeds;
}

}  // namespace

const FuzzTarget kRpc{"rpc", parse, seeds};

}  // namespace gamay::fuzz
