// The windows of a SELECT, which are found as its clauses are bound.
#pragma once

#include <span>
#include <vector>

#include "planner/binder/bind_context.h"
#include "planner/binder/window_frames.h"
#include "sql/syntax.h"

namespace gamay {

class Windows {
 public:
  // `named` is the WINDOW clause, and must outlive this.
  Windows(BindContext& context, std::span<const sql::NamedWindow> named);

  // The result of a call that has OVER. Calls with equal partitions and orders share a Window.
  Expr add(const sql::Node& call, BindPart bind);

  void stackOn(logical::Relation& relation) &&;

 private:
  // With what it takes from named windows.
  struct Written {
    std::span<const sql::Node> partition_by;
    std::span<const sql::OrderItem> order_by;
    const sql::Frame* frame = nullptr;
  };

  Written resolve(const sql::Window& window) const;
  logical::Variable keyFor(const sql::Node& node, BindPart bind);

  BindContext& context_;
  ExprBuilder& builder_;
  std::vector<std::pair<std::string_view, Written>> named_;
  logical::Compute keys_;
  std::vector<logical::Window> windows_;
};

}  // namespace gamay
