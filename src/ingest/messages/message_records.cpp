#include "ingest/messages/message_records.h"

#include <absl/strings/strip.h>

#include <array>

namespace gamay {

MessageRecords::MessageRecords(RowWriter& rows, std::vector<RejectedMessage>& rejected,
                               const TopicConfig& topic, int32_t partition, bool heeds_size_limit)
    : rows_(rows),
      rejected_(rejected),
      heeds_size_limit_(heeds_size_limit),
      topic_(topic.name),
      partition_(partition) {
  static constexpr std::array<std::pair<std::string_view, Part>, 4> kMetadata = {{
      {"__metadata$offset", Part::kOffset},
      {"__metadata$recordTimestamp", Part::kTimestamp},
      {"__metadata$partition", Part::kPartition},
      {"__metadata$topic", Part::kTopic},
  }};
  for (ColumnWriter& column : rows.columns()) {
    std::string_view name = column.field().name;
    if (name == "__key") envelope_.push_back({&column, Part::kKey});
    if (!topic.populates_metadata) continue;
    for (const auto& [metadata, part] : kMetadata) {
      if (name == metadata) envelope_.push_back({&column, part});
    }
    if (absl::ConsumePrefix(&name, "__header$"))
      envelope_.push_back({&column, Part::kHeader, name});
  }
}

void MessageRecords::fill(const EnvelopeColumn& column) const {
  ColumnWriter& writer = *column.writer;
  // As in Pinot, it takes the place of a field with the same name in the payload.
  const auto emptied = [&]() -> ColumnWriter& {
    writer.truncate(writer.rowCount());
    return writer;
  };
  switch (column.part) {
    case Part::kKey:
      if (message_->key) emptied().addBytes(*message_->key);
      return;
    case Part::kHeader:
      for (const MessageHeader& header : message_->headers) {
        if (header.name != column.header) continue;
        emptied();
        if (header.value) writer.addBytes(*header.value);
      }
      return;
    case Part::kOffset:
      return emptied().addInteger(format_as(message_->offset));
    case Part::kTimestamp:
      if (!message_->timestamp_ms) return;
      return writer.field().role == FieldRole::kDateTime
                 ? emptied().addInstant(*message_->timestamp_ms, std::chrono::milliseconds(1))
                 : emptied().addInteger(*message_->timestamp_ms);
    case Part::kPartition:
      return emptied().addInteger(partition_);
    case Part::kTopic:
      return emptied().addText(topic_);
  }
}

void MessageRecords::reject(size_t records_before, const std::string& cause) {
  for (ColumnWriter& column : rows_.columns()) column.truncate(records_before);
  offsets_.resize(records_before);
  rejected_.push_back({message_->offset, cause, message_->payload, message_->payload.size()});
}

void MessageRecords::clear() {
  rows_.clear();
  rejected_.clear();
  offsets_.clear();
}

}  // namespace gamay
