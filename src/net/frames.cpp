#include "net/frames.h"

#include "common/bytes.h"
#include "common/status.h"

namespace gamay {
namespace {

constexpr size_t kPrefaceBytes = kPrefaceMark.size() + sizeof(kFramesVersion);
constexpr size_t kHeaderBytes = 14;

}  // namespace

void FrameWriter::add(Message message) {
  const auto [queue, is_new] = queues_.try_emplace(message.call);
  if (is_new) turns_.push_back(message.call);
  queue->second.messages.push_back(std::move(message));
}

void FrameWriter::fill(std::string& output, size_t bytes) {
  if (!std::exchange(preface_sent_, true)) {
    ByteWriter preface;
    preface.putRaw(kPrefaceMark);
    preface.put(kFramesVersion);
    output += preface.bytes();
  }
  while (output.size() < bytes && !turns_.empty()) {
    const uint64_t call = turns_.front();
    turns_.pop_front();
    Queue& queue = queues_.at(call);
    const Message& message = queue.messages.front();
    const std::string_view rest = std::string_view(message.bytes).substr(queue.sent_bytes);
    const std::string_view part = rest.substr(0, kFrameBytesMax);
    const bool is_last = part.size() == rest.size();

    ByteWriter header;
    header.put(static_cast<uint32_t>(part.size()));
    header.put(message.kind);
    header.put(static_cast<uint8_t>(is_last));
    header.put(call);
    output.append(header.bytes()).append(part);

    queue.sent_bytes = is_last ? 0 : queue.sent_bytes + part.size();
    if (is_last) queue.messages.pop_front();
    if (queue.messages.empty()) {
      queues_.erase(call);
    } else {
      turns_.push_back(call);
    }
  }
}

void FrameReader::read(std::string_view bytes, const std::function<void(Message)>& deliver) {
  unread_ += bytes;
  std::string_view input = unread_;
  while (const size_t taken = preface_read_ ? readFrame(input, deliver) : readPreface(input)) {
    input.remove_prefix(taken);
  }
  unread_.erase(0, unread_.size() - input.size());
}

size_t FrameReader::readPreface(std::string_view input) {
  if (input.size() < kPrefaceBytes) return 0;
  ByteReader preface(input);
  if (preface.getRaw(kPrefaceMark.size()) != kPrefaceMark) {
    fail(ErrorCode::kCorrupt, "the peer does not speak Gamay's RPC protocol");
  }
  const auto version = preface.get<uint16_t>();
  if (version == kGreetingVersion) {
    fail(ErrorCode::kAccessDenied, "the peer has a cluster secret, and this node none");
  }
  if (version != kFramesVersion) {
    fail(ErrorCode::kUnsupported, "the peer speaks RPC version {}, and this node version {}",
         version, kFramesVersion);
  }
  preface_read_ = true;
  return kPrefaceBytes;
}

size_t FrameReader::readFrame(std::string_view input, const std::function<void(Message)>& deliver) {
  if (input.size() < kHeaderBytes) return 0;
  ByteReader frame(input);
  const auto size = frame.get<uint32_t>();
  ByteReader::require(size <= kFrameBytesMax, "an oversized frame");
  const MessageKind kind = frame.getEnum(MessageKind::kFailure);
  const auto is_last = frame.get<uint8_t>();
  ByteReader::require(is_last <= 1, "an unknown frame flag");
  const auto call = frame.get<uint64_t>();
  if (input.size() < kHeaderBytes + size) return 0;

  Message message{call, kind};
  if (auto begun = unfinished_.extract(call)) {
    message = std::move(begun.mapped());
    ByteReader::require(message.kind == kind, "a message that changes its kind");
    unfinished_bytes_ -= message.bytes.size();
  }
  ByteReader::require(message.bytes.size() + size <= message_bytes_max_, "an oversized message");
  message.bytes += frame.getRaw(size);
  if (is_last != 0) {
    deliver(std::move(message));
  } else {
    unfinished_bytes_ += message.bytes.size();
    unfinished_.emplace(call, std::move(message));
    ByteReader::require(
        unfinished_.size() <= kUnfinishedMessagesMax && unfinished_bytes_ <= 2 * message_bytes_max_,
        "too many unfinished messages");
  }
  return kHeaderBytes + size;
}

}  // namespace gamay
