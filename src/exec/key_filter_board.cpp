#include "exec/key_filter_board.h"

#include <algorithm>

#include "exec/key_filter.h"
#include "exec/query_context.h"

namespace gamay {
namespace {

constexpr uint8_t kMessageVersion = 1;

}  // namespace

KeyFilterBoard::KeyFilterBoard(uint32_t worker, uint32_t worker_count, SendToOthers send)
    : worker_(worker), worker_count_(worker_count), send_(std::move(send)) {}

void KeyFilterBoard::publish(uint32_t filter, bool is_partial,
                             std::shared_ptr<const KeyFilter> keys) {
  if (!is_partial || worker_count_ == 1) {
    complete(filter, std::move(keys));
    return;
  }
  ByteWriter message;
  message.put(kMessageVersion);
  message.put(filter);
  message.put(worker_);
  keys->write(message);
  send_(message.take());
  addPart(filter, worker_, std::move(keys));
}

Status KeyFilterBoard::receive(std::string_view message) {
  return catchFailure([&] {
    ByteReader in(message);
    if (const auto version = in.get<uint8_t>(); version != kMessageVersion) {
      fail(ErrorCode::kUnsupported, "a key filter has version {}, but this node reads version {}",
           version, kMessageVersion);
    }
    const auto filter = in.get<uint32_t>();
    const auto worker = in.get<uint32_t>();
    ByteReader::require(worker < worker_count_ && worker != worker_,
                        "a key filter from an unknown worker");
    auto part = KeyFilter::read(in);
    ByteReader::require(in.atEnd(), "bytes after a key filter");
    addPart(filter, worker, std::move(part));
  });
}

void KeyFilterBoard::addPart(uint32_t filter, uint32_t worker,
                             std::shared_ptr<const KeyFilter> part) {
  std::vector<std::shared_ptr<const KeyFilter>> parts;
  {
    const std::scoped_lock lock(mutex_);
    Entry& entry = entries_[filter];
    if (entry.has_all_parts) return;
    entry.parts.emplace(worker, std::move(part));
    if (entry.parts.size() < worker_count_) return;
    entry.has_all_parts = true;
    for (auto& [from, keys] : std::exchange(entry.parts, {})) parts.push_back(std::move(keys));
  }
  complete(filter, KeyFilter::merge(parts));
}

void KeyFilterBoard::complete(uint32_t filter, std::shared_ptr<const KeyFilter> whole) {
  std::vector<Waker> wakers;
  {
    const std::scoped_lock lock(mutex_);
    Entry& entry = entries_[filter];
    if (entry.whole) return;
    entry.whole = std::move(whole);
    wakers = entry.waiting.take();
  }
  for (const Waker& waker : wakers) waker();
}

std::shared_ptr<const KeyFilter> KeyFilterBoard::await(uint32_t filter, const Waker& waker) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[filter];
  if (!entry.whole) entry.waiting.add(waker);
  return entry.whole;
}

void KeyFilterBoard::forget(const Waker& waker) {
  const std::scoped_lock lock(mutex_);
  for (auto& [filter, entry] : entries_) entry.waiting.remove(waker);
}

bool usesKeyFilters(const QueryContext& context) {
  return context.key_filters && context.accelerate && context.profiling != Profiling::kPlan;
}

}  // namespace gamay
