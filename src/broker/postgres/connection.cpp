#include "broker/postgres/connection.h"

#include <algorithm>

namespace gamay::pg {
namespace {

constexpr size_t kOpeningBytesMax = 10'000;
constexpr size_t kReadBytes = size_t{16} << 10U;

}  // namespace

void patchLength(std::string& out, size_t place, size_t extra) {
  std::string length;
  appendBigEndian(length, static_cast<int32_t>(out.size() - place - sizeof(int32_t) + extra));
  out.replace(place, length.size(), length);
}

std::string_view FieldReader::bytes(size_t count) {
  if (count > rest_.size()) fail(ErrorCode::kCorrupt, "a message ends before its fields do");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::string_view FieldReader::text() {
  const std::string_view taken = bytes(rest_.find('\0'));
  rest_.remove_prefix(1);
  return taken;
}

std::string Connection::readOpening() { return takeBody(kOpeningBytesMax, 0); }

Connection::Message Connection::read(size_t bytes_max) {
  const char type = take(1, kReadBytes).front();
  return {type, takeBody(bytes_max, kReadBytes)};
}

size_t Connection::begin(char type) {
  output_ += type;
  put(int32_t{0});
  return output_.size() - sizeof(int32_t);
}

void Connection::put(std::string_view text) {
  // A NUL would end the field, and what follows it would pass for the next.
  std::ranges::replace_copy(text, std::back_inserter(output_), '\0', ' ');
  output_ += '\0';
}

void Connection::sendError(std::string_view severity, std::string_view sql_state,
                           std::string_view message) {
  const size_t start = begin(severity == "WARNING" ? 'N' : 'E');
  const auto field = [&](char code, std::string_view text) {
    put(code);
    put(text);
  };
  field('S', severity);
  field('V', severity);
  field('C', sql_state);
  field('M', message);
  put('\0');
  end(start);
}

void Connection::flush(const std::function<bool()>& may_wait) {
  bool is_patient = true;
  if (may_wait) socket_.waitOnlyWhile([&] { return is_patient = may_wait(); });
  size_t sent_bytes = 0;
  Result<size_t> count = size_t{0};
  while (count.ok() && sent_bytes < output_.size()) {
    count = socket_.writeSome(std::string_view(output_).substr(sent_bytes));
    if (count.ok()) sent_bytes += *count;
  }
  socket_.waitOnlyWhile(nullptr);
  output_.erase(0, sent_bytes);
  if (!count.ok() && is_patient) throw Disconnected();
}

// Its memory grows with what has come, never with what a length claims.
std::string Connection::take(size_t count, size_t read_ahead) {
  if (input_.size() - taken_bytes_ < count) input_.erase(0, std::exchange(taken_bytes_, 0));
  while (input_.size() - taken_bytes_ < count) {
    const size_t held = input_.size();
    input_.resize(held + std::clamp(count - held, read_ahead, kReadBytes));
    const Result<size_t> added = socket_.read(std::span(input_).subspan(held));
    if (!added.ok() || *added == 0) throw Disconnected();
    input_.resize(held + *added);
  }
  return input_.substr(std::exchange(taken_bytes_, taken_bytes_ + count), count);
}

std::string Connection::takeBody(size_t bytes_max, size_t read_ahead) {
  const auto length = FieldReader(take(sizeof(int32_t), read_ahead)).get<uint32_t>();
  if (length < sizeof(length) || length > bytes_max) {
    fail(ErrorCode::kCorrupt,
         "this port speaks PostgreSQL's protocol, in messages of up to {} bytes", bytes_max);
  }
  return take(length - sizeof(length), read_ahead);
}

}  // namespace gamay::pg
