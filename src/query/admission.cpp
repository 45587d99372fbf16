#include "query/admission.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kCheckPeriod(25);

}  // namespace

Admission::Place::~Place() {
  if (admission_ == nullptr) return;
  const std::scoped_lock lock(admission_->mutex_);
  admission_->classOf(is_large_).leave();
}

bool Admission::Place::tryGrow(bool even_if_full) {
  if (is_large_) return true;
  const std::scoped_lock lock(admission_->mutex_);
  QueryClass& large = admission_->classOf(true);
  if (!large.hasRoom() && !even_if_full) return false;
  ++large.running_count;
  admission_->classOf(false).leave();
  is_large_ = true;
  return true;
}

void Admission::QueryClass::leave() {
  --running_count;
  if (!hasRoom() || waiters.empty()) return;
  ++running_count;
  waiters.front()->has_place = true;
  waiters.front()->changed.notify_one();
  waiters.pop_front();
}

Result<Admission::Place> Admission::enter(bool is_large, SteadyClock::time_point until,
                                          const QueryCheck& check) {
  std::unique_lock lock(mutex_);
  QueryClass& own = classOf(is_large);
  if (own.hasRoom()) {
    ++own.running_count;
    return Place(*this, is_large);
  }
  const auto refuse = [&](std::string_view why_not_later) {
    ++own.refused_count;
    return overloaded(fmt::format("the broker is running the {} {} queries that it may, and {}",
                                  own.limits.running_max, is_large ? "large" : "small",
                                  why_not_later));
  };
  if (own.waiters.size() >= own.limits.waiting_max) return refuse("no more may wait");

  Waiter waiter;
  own.waiters.push_back(&waiter);
  Status wanted;
  while (!waiter.has_place && wanted.ok() && SteadyClock::now() < until) {
    const auto next_check = std::min(until, SteadyClock::now() + kCheckPeriod);
    if (waiter.changed.wait_until(lock, next_check, [&] { return waiter.has_place; })) break;
    lock.unlock();
    wanted = check();
    lock.lock();
  }
  if (waiter.has_place && wanted.ok()) return Place(*this, is_large);
  if (waiter.has_place) own.leave();
  std::erase(own.waiters, &waiter);
  return wanted.ok() ? refuse("this one's turn did not come in time") : wanted;
}

AdmissionCounts Admission::counts(bool is_large) const {
  const std::scoped_lock lock(mutex_);
  const QueryClass& own = classes_[is_large ? 1 : 0];
  return {own.running_count, static_cast<uint32_t>(own.waiters.size()), own.refused_count};
}

}  // namespace gamay
