#include "net/caller.h"

namespace gamay {
namespace {

thread_local const Caller* current_caller = nullptr;

}  // namespace

bool Caller::hasLeft() { return current_caller != nullptr && current_caller->has_left_(); }

Caller::Caller(std::function<bool()> has_left) : has_left_(std::move(has_left)) {
  current_caller = this;
}

Caller::~Caller() { current_caller = nullptr; }

}  // namespace gamay
