// Whoever sent the HTTP request, or made the call, that this thread is handling.
#pragma once

#include <functional>

namespace gamay {

class Caller {
 public:
  // Whether nobody awaits the answer any more. It may make a system call. False outside a handler.
  static bool hasLeft();

  // A server makes one around each handler, on that handler's thread.
  explicit Caller(std::function<bool()> has_left);
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller();

 private:
  const std::function<bool()> has_left_;
};

}  // namespace gamay
