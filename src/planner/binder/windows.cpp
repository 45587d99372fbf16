#include "planner/binder/windows.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "common/value_text.h"
#include "planner/binder/window_calls.h"
#include "planner/logical/variables.h"
#include "planner/logical/walk.h"

namespace gamay {
namespace {

bool haveSameRows(const logical::Window& a, const logical::Window& b) {
  const auto same_key = [](const logical::OrderKey& x, const logical::OrderKey& y) {
    return x.variable == y.variable && x.descending == y.descending &&
           x.nulls_first == y.nulls_first;
  };
  return a.partition == b.partition && std::ranges::equal(a.order, b.order, same_key);
}

bool sameFrame(const WindowFrame& a, const WindowFrame& b) {
  const auto same = [](const FrameBound& x, const FrameBound& y) {
    return x.kind == y.kind && x.offset == y.offset;
  };
  return a.counts_rows == b.counts_rows && a.exclusion == b.exclusion && same(a.start, b.start) &&
         same(a.end, b.end);
}

bool sameCall(const ExprBuilder& builder, const WindowCall& a, const WindowCall& b) {
  const auto same = [&](const Expr& x, const Expr& y) { return builder.same(x, y); };
  return a.function == b.function && a.ignores_nulls == b.ignores_nulls &&
         sameFrame(a.frame, b.frame) && std::ranges::equal(a.arguments, b.arguments, same) &&
         (!a.aggregate || builder.same(*a.aggregate, *b.aggregate));
}

}  // namespace

Windows::Windows(BindContext& context, std::span<const sql::NamedWindow> named)
    : context_(context), builder_(context.builder) {
  for (const auto& [name, window] : named) {
    const Written written = resolve(window);
    if (named_.size() == kListItemsMax) {
      builder_.reject("WINDOW can have at most {} items", kListItemsMax);
    }
    for (const auto& earlier : named_) {
      if (!absl::EqualsIgnoreCase(earlier.first, name)) continue;
      builder_.reject("WINDOW defines {} twice", quoteForMessage(name));
    }
    named_.emplace_back(name, written);
  }
}

Windows::Written Windows::resolve(const sql::Window& window) const {
  builder_.moveTo(window.position);
  const sql::Frame* frame = window.frame ? &*window.frame : nullptr;
  if (!window.base) return {window.partition_by, window.order_by, frame};
  const auto base = std::ranges::find_if(
      named_, [&](const auto& named) { return absl::EqualsIgnoreCase(named.first, *window.base); });
  if (base == named_.end()) builder_.reject("unknown window {}", quoteForMessage(*window.base));
  Written written = base->second;
  if (!window.partition_by.empty() || (!window.order_by.empty() && !written.order_by.empty()) ||
      (frame != nullptr && written.frame != nullptr)) {
    builder_.reject("only an ORDER BY or a frame that it lacks can be added to the window {}",
                    quoteForMessage(*window.base));
  }
  if (!window.order_by.empty()) written.order_by = window.order_by;
  if (frame != nullptr) written.frame = frame;
  return written;
}

logical::Variable Windows::keyFor(const sql::Node& node, BindPart bind) {
  Expr key = bind(node);
  if (key.type.is_array) {
    builder_.reject("a window cannot partition or sort by a multi-value column");
  }
  for (const logical::Definition& earlier : keys_.definitions) {
    if (builder_.same(earlier.value, key)) return earlier.variable;
  }
  if (keys_.definitions.size() == kListItemsMax) {
    builder_.reject("a query's windows can have at most {} keys", kListItemsMax);
  }
  const logical::Variable variable = logical::newVariable(builder_, key.type);
  keys_.definitions.push_back({variable, std::move(key)});
  return variable;
}

Expr Windows::add(const sql::Node& call, BindPart bind) {
  WindowCall bound = bindWindowCall(builder_, call, bind);
  const Written written = resolve(*call.over);
  logical::VariableSet partition;
  for (const sql::Node& node : written.partition_by) partition.insert(keyFor(node, bind));
  logical::Window wanted{.partition = partition.list()};
  std::vector<Type> order_types;
  for (const sql::OrderItem& item : written.order_by) {
    wanted.order.push_back(orderKeyOf(keyFor(item.expression, bind), item));
    order_types.push_back(wanted.order.back().variable.type);
  }
  if (written.frame != nullptr)
    bound.frame = bindFrame(builder_, *written.frame, order_types, bind);

  builder_.moveTo(call.position);
  auto window = std::ranges::find_if(
      windows_, [&](const logical::Window& other) { return haveSameRows(wanted, other); });
  if (window == windows_.end()) {
    context_.countJoin();
    window = windows_.insert(window, std::move(wanted));
  }
  for (const logical::Window::Call& earlier : window->calls) {
    if (sameCall(builder_, earlier.call, bound)) return earlier.variable.read();
  }
  if (window->calls.size() == kListItemsMax) {
    builder_.reject("a window can have at most {} functions", kListItemsMax);
  }
  const logical::Variable result = logical::newVariable(builder_, bound.result_type);
  window->calls.push_back({result, std::move(bound)});
  return result.read();
}

void Windows::stackOn(logical::Relation& relation) && {
  if (windows_.empty()) return;
  // A key that is a variable of the input needs no other.
  const logical::VariableSet input = yieldedSet(relation);
  logical::Renaming renaming;
  std::erase_if(keys_.definitions, [&](const logical::Definition& key) {
    if (!logical::isVariable(key.value) || !input.covers(key.value)) return false;
    renaming[key.variable.id] = logical::variableOf(key.value);
    return true;
  });
  if (!keys_.definitions.empty()) relation.stack(std::move(keys_));
  for (logical::Window& window : windows_) {
    relation.stack(std::move(window));
    renameTopReads(relation, renaming);
  }
}

}  // namespace gamay
