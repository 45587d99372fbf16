// The bytes of a connection between nodes (docs/rpc.md): a preface, then messages cut into frames.
// Neither class touches a socket, and each is for one thread at a time.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace gamay {

inline constexpr std::string_view kPrefaceMark = "\x89GAMAY";
inline constexpr uint16_t kFramesVersion = 1;
// Stands in the version's place where a greeting (net/greeting.h) comes before the preface.
inline constexpr uint16_t kGreetingVersion = 0x4001;
inline constexpr size_t kFrameBytesMax = size_t{64} << 10U;  // Without its header.

// The numbers travel between nodes, so they never change.
enum class MessageKind : uint8_t {
  kPing = 0,
  // From the caller.
  kOpen = 1,
  kRequest = 2,
  kCredit = 3,
  kEnough = 4,
  kCancel = 5,
  // To the caller.
  kItem = 6,
  kReply = 7,
  kFailure = 8,
};

struct Message {
  uint64_t call = 0;
  MessageKind kind = MessageKind::kPing;
  std::string bytes;
};

// Keeps each call's messages in order, while calls take turns by the frame, so that a long message
// delays no other call.
class FrameWriter {
 public:
  void add(Message message);
  // Appends what is next, until `output` has reached `bytes` or nothing is left.
  void fill(std::string& output, size_t bytes);

  size_t waitingCallCount() const { return turns_.size(); }

 private:
  struct Queue {
    std::deque<Message> messages;
    size_t sent_bytes = 0;  // Of the first.
  };

  bool preface_sent_ = false;
  std::unordered_map<uint64_t, Queue> queues_;  // By call. None is empty.
  std::deque<uint64_t> turns_;
};

// Its memory grows only with the bytes received, never with a size that they claim.
class FrameReader {
 public:
  static constexpr size_t kUnfinishedMessagesMax = 4096;

  // Unfinished messages may together hold twice `message_bytes_max`.
  explicit FrameReader(size_t message_bytes_max) : message_bytes_max_(message_bytes_max) {}

  // Delivers each message that `bytes` completes. Throws a Failure, after which it is of no more
  // use, where the input breaks the format or a bound.
  void read(std::string_view bytes, const std::function<void(Message)>& deliver);

 private:
  // These return the bytes that they took from the start of `input`: 0 if it holds too few.
  size_t readPreface(std::string_view input);
  size_t readFrame(std::string_view input, const std::function<void(Message)>& deliver);

  const size_t message_bytes_max_;
  bool preface_read_ = false;
  std::string unread_;
  std::unordered_map<uint64_t, Message> unfinished_;  // By call.
  size_t unfinished_bytes_ = 0;
};

}  // namespace gamay
