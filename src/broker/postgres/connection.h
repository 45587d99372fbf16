// The messages of PostgreSQL's protocol, version 3.0, on a socket. All of it throws a Failure:
// kCorrupt where the client breaks the protocol.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "net/socket.h"

namespace gamay::pg {

template <std::integral T>
void appendBigEndian(std::string& out, T value) {
  for (size_t byte = sizeof(T); byte-- > 0;)
    out += static_cast<char>(static_cast<uint64_t>(value) >> (8 * byte));
}

// Fills the four bytes at `place` with the count of those after them, plus `extra`.
void patchLength(std::string& out, size_t place, size_t extra = 0);

class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  template <std::integral T>
  T get() {
    uint64_t value = 0;
    for (const char byte : bytes(sizeof(T))) value = (value << 8U) | static_cast<uint8_t>(byte);
    return static_cast<T>(value);
  }
  std::string_view bytes(size_t count);
  std::string_view text();  // Up to a NUL.
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

// Ends the connection, since no more can be said on it.
struct Disconnected {};

// For one thread. A socket that fails throws Disconnected.
class Connection {
 public:
  struct Message {
    char type = 0;
    std::string body;
  };

  explicit Connection(Socket& socket) : socket_(socket) {}

  Socket& socket() { return socket_; }

  // A connection's first messages have no type. It reads no byte past one, since TLS may follow.
  std::string readOpening();
  Message read(size_t bytes_max);

  // Queues a message. Each field is an integer, or a text that gets a NUL.
  void send(char type, const auto&... fields) {
    const size_t start = begin(type);
    (put(fields), ...);
    end(start);
  }
  // For a message in parts: append to output() between the two.
  size_t begin(char type);
  void end(size_t start) { patchLength(output_, start, sizeof(int32_t)); }
  std::string& output() { return output_; }
  void put(std::integral auto integer) { appendBigEndian(output_, integer); }
  void put(std::string_view text);

  // A WARNING goes as a notice.
  void sendError(std::string_view severity, std::string_view sql_state, std::string_view message);

  // If `may_wait` gives up on a slow client, the rest stays queued.
  void flush(const std::function<bool()>& may_wait = nullptr);

 private:
  std::string take(size_t count, size_t read_ahead);
  std::string takeBody(size_t bytes_max, size_t read_ahead);

  Socket& socket_;
  std::string input_;
  size_t taken_bytes_ = 0;  // Of input_.
  std::string output_;
};

}  // namespace gamay::pg
