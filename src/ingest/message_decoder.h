// Turns a stream's messages into rows, by the format of their topic (messages/).
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/batch.h"
#include "common/clock.h"
#include "ingest/conversion_counts.h"
#include "ingest/stream.h"
#include "table/table_config.h"

namespace gamay {

struct RejectedMessage {
  StreamOffset offset{};
  std::string cause;
  std::string_view text;  // As it was sent, or else the start of that.
  size_t size_bytes = 0;
};

// Each message gives any number of rows, or else one rejection.
struct DecodedMessages {
  size_t message_count = 0;  // The rest are still to be decoded.
  // In the schema's column order, and fit for ConsumingSegment::append() or, if the table
  // aggregates, for a RowMerger.
  BatchView rows;
  std::vector<StreamOffset> offsets;  // Of each row's message, so they never descend.
  std::vector<RejectedMessage> rejected;
  ConversionCounts counts;
};

// Stands in a stream for a message that was rejected on its way in.
std::string rejectionNotice(const RejectedMessage& message);

// For one thread.
class MessageDecoder {
 public:
  enum class Input : uint8_t {
    kUnjudged,
    // Each message was accepted already, or is a rejectionNotice(). Its sender was told which, so
    // that holds under any later schema: a value that does not fit becomes null.
    kJudged,
  };

  // Copies what it needs of `schema` and `config`. `clock` must outlive the decoder. `partition`
  // is in the table's numbering.
  MessageDecoder(const Schema& schema, const TableConfig& config, const Clock& clock,
                 Input input = Input::kUnjudged, int32_t partition = 0);
  ~MessageDecoder();

  // Gets what decoding these messages takes from outside: a registry's schemas, or a descriptor
  // file. It may block for seconds. kUnavailable is no verdict on the messages, so try again. Only
  // plain JSON may be decoded without this.
  Status prepare(std::span<const StreamMessage> messages);

  // Stops after the message that makes `rows_wanted` rows, so that a segment can end there, or
  // earlier if the rows grow very many. It takes one message at least. The result is valid until
  // the next call, and while the messages are.
  const DecodedMessages& decode(std::span<const StreamMessage> messages,
                                size_t rows_wanted = SIZE_MAX);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gamay
