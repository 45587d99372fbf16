// The fragments that are complete so far, and the exchanges that end them.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "planner/physical/stream.h"

namespace gamay::physical {

// Its arguments must outlive it.
class PlanDraft {
 public:
  PlanDraft(ExprBuilder& builder, std::vector<Value>& parameters)
      : builder_(builder), parameters_(parameters) {}

  ExprBuilder& builder() const { return builder_; }
  Variable newVariable(Type type) const { return logical::newVariable(builder_, type); }

  // Makes an expression read positions among `columns`, and parameters in place of constants.
  Expr lower(Expr expr, std::span<const Variable> columns) const;
  std::vector<Expr> lower(std::vector<Expr> exprs, std::span<const Variable> columns) const;
  AggregateCall lower(AggregateCall call, std::span<const Variable> columns) const;

  // Each of these ends the stream's fragment, and leaves the stream reading what that sends.
  // `order` is one that the rows have on each sender.
  void gather(Stream& stream, Placement receiver, std::vector<SortKey> order = {});
  void broadcast(Stream& stream);
  void shuffle(Stream& stream, const std::vector<Variable>& keys);
  void keep(Stream& stream);

  uint32_t newScanId() { return scan_count_++; }
  uint32_t newFilterId() { return filter_count_++; }
  void relyOn(const Division& division);
  void addKeyFilter(uint32_t filter, const Origin& origin);

  // `result` must be on the coordinator.
  Plan finish(Stream result, std::vector<std::string> names) &&;

 private:
  uint32_t endFragment(Stream& stream, Delivery delivery, std::vector<uint32_t> hash_columns = {});
  void receive(Stream& stream, ReceiveNode receive, Placement receiver);
  void complete(PlanNode& node);

  ExprBuilder& builder_;
  std::vector<Value>& parameters_;
  std::vector<Fragment> fragments_;  // Senders first, which is the reverse of their final order.
  uint32_t scan_count_ = 0;
  uint32_t filter_count_ = 0;
  std::set<uint32_t> scans_by_partition_;
  std::map<uint32_t, std::vector<KeyFilterUse>> key_filters_;  // By scan.
};

}  // namespace gamay::physical
