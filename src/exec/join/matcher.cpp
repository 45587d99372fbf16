#include "exec/join/matcher.h"

#include <algorithm>

#include "common/status.h"
#include "exec/reserving_evaluator.h"

namespace gamay {

// test(i) is asked of each pair in turn.
template <typename Test>
void Matcher::Pairs::keepIf(Test test) {
  uint32_t* kept_places = places.data();
  uint32_t* kept_rows = rows.data();
  size_t count = 0;
  for (size_t i = 0, size = places.size(); i < size; ++i) {
    const bool is_kept = test(i);
    kept_places[count] = kept_places[i];
    kept_rows[count] = kept_rows[i];
    count += is_kept ? 1 : 0;
  }
  places.resize(count);
  rows.resize(count);
}

Matcher::Matcher(const JoinLayout& layout, JoinTable& table, const KeySummary& all_keys,
                 const QueryContext& context)
    : layout_(layout),
      table_(table),
      all_keys_(all_keys),
      finder_(layout, table, context),
      next_rows_(layout.node.asof ? nullptr : table.keys().nextRows()),
      output_(PairColumns::forOutput(layout, *context.memory)),
      right_(&table.rows()) {
  if (layout.node.condition) {
    condition_ = {PairColumns::forExpression(layout, layout.condition_columns, *context.memory),
                  makeReservingEvaluator(*layout.node.condition, context), Vector()};
  }
  if (layout.node.test) {
    test_ = {PairColumns::forExpression(layout, layout.test_columns, *context.memory),
             makeReservingEvaluator(*layout.node.test, context), Vector()};
  }
}

void Matcher::start(const BatchView& left) {
  lookUp(left);
  yields_all_at_once_ =
      layout_.isAnyOf({JoinKind::kLeft, JoinKind::kSingle}) && !condition_ && next_rows_ == nullptr;
  if (!yields_all_at_once_) openChains();
}

void Matcher::startBlock(const BatchView& left, std::optional<Batch> carried, bool is_last) {
  lookUp(left);
  has_rest_ &= is_last;
  if (layout_.node.asof) {
    keepNearerThan(std::move(carried));
    if (!is_last) return;
    const Vector& values = asof_pool_.columns[layout_.right.asof];
    std::ranges::replace_if(firsts_, [&](uint32_t row) { return values.isNull(row); }, kNoRow);
  } else if (carried) {
    std::ranges::copy(carried->columns[0].at<std::string_view>(0), outcomes_.begin());
  }
  openChains();
}

Batch Matcher::carry() const {
  if (layout_.node.asof) {
    Batch nearest(layout_.right.types);
    nearest.append({asof_pool_.view().columns, Selection::of(firsts_)});
    return nearest;
  }
  Batch outcomes;
  outcomes.columns.emplace_back(TypeId::kBytes)
      .push(std::string_view(reinterpret_cast<const char*>(outcomes_.data()), outcomes_.size()));
  outcomes.row_count = 1;
  return outcomes;
}

void Matcher::lookUp(const BatchView& left) {
  left_ = left;
  firsts_ = finder_.find(left);
  has_rest_ = layout_.tracksLeft();
  if (has_rest_) outcomes_.assign(left.rows.size, kNoMatch);
}

void Matcher::keepNearerThan(std::optional<Batch> earlier) {
  Batch found(layout_.right.types);
  found.row_count = firsts_.size();
  for (size_t column = 0; column < found.columns.size(); ++column) {
    gatherOrNull(table_.rows().columns[column], firsts_, found.columns[column]);
  }
  asof_pool_ = earlier ? *std::move(earlier) : Batch(layout_.right.types);
  while (asof_pool_.row_count < 2 * found.row_count) asof_pool_.append(found.view());
  chooseNearer(layout_, asof_pool_, firsts_);
  right_ = &asof_pool_;
}

void Matcher::openChains() {
  const uint32_t* firsts = firsts_.data();
  const size_t size = firsts_.size();
  if (layout_.needsOnlyKeys()) {
    uint8_t* outcomes = outcomes_.data();
    for (size_t i = 0; i < size; ++i) outcomes[i] |= firsts[i] == kNoRow ? kNoMatch : kMatch;
    return;
  }
  uint32_t* places = open_.places.resize(size);
  uint32_t* rows = open_.rows.resize(size);
  size_t count = 0;
  for (size_t i = 0; i < size; ++i) {
    places[count] = static_cast<uint32_t>(i);
    rows[count] = firsts[i];
    count += firsts[i] != kNoRow ? 1 : 0;
  }
  open_.places.resize(count);
  open_.rows.resize(count);
  if (next_rows_ == nullptr || condition_ || layout_.yieldsPairs() || !layout_.tracksRight())
    return;
  // Whoever first reaches a chain marks it all, so it need be walked only once.
  open_.keepIf([&](size_t i) {
    const bool is_first = !table_.isMatched(rows[i]);
    table_.setMatched(rows[i]);
    return is_first;
  });
}

Flow Matcher::step(Operator& next) {
  if (!open_.places.empty()) {
    takePairs();
    if (condition_ && layout_.tracksRight() && !layout_.yieldsPairs()) {
      pairs_.keepIf([&](size_t i) { return !table_.isMatched(pairs_.rows[i]); });
    }
    if (condition_ && !pairs_.places.empty()) {
      const Vector& holds = evaluate(*condition_);
      const auto* truths = holds.values<int64_t>();
      const uint8_t* nulls = holds.nulls();
      pairs_.keepIf(
          [=](size_t i) { return truths[i] != 0 && (nulls == nullptr || nulls[i] == 0); });
    }
    if (pairs_.places.empty()) return Flow::kMore;
    recordMatches();
    if (!layout_.yieldsPairs()) return Flow::kMore;
    output_.setLeft(left_, Selection::of(pairs_.places), next_rows_ != nullptr);
    output_.setRight(*right_, pairs_.rows);
    return next.push(output_.view());
  }
  return std::exchange(has_rest_, false) ? yieldRest(next) : Flow::kMore;
}

void Matcher::takePairs() {
  if (next_rows_ == nullptr) {
    std::swap(pairs_, open_);
    open_.places.clear();
    return;
  }
  const uint32_t* next_rows = next_rows_;
  uint32_t* open_places = open_.places.data();
  uint32_t* open_rows = open_.rows.data();
  uint32_t* places = pairs_.places.resize(kBatchRows);
  uint32_t* rows = pairs_.rows.resize(kBatchRows);
  size_t open = open_.places.size();
  size_t count = 0;
  // Each round takes one link of many chains, so their misses of the cache overlap.
  while (open > 0 && count < kBatchRows) {
    const size_t end = open;
    open -= std::min(open, kBatchRows - count);
    for (size_t i = open; i < end; ++i, ++count) {
      const uint32_t place = places[count] = open_places[i];
      const uint32_t row = rows[count] = open_rows[i];
      const uint32_t following = next_rows[row];
      open_places[open] = place;
      open_rows[open] = following;
      open += following != kNoRow ? 1 : 0;
    }
  }
  open_.places.resize(open);
  open_.rows.resize(open);
  pairs_.places.resize(count);
  pairs_.rows.resize(count);
}

const Vector& Matcher::evaluate(PairExpression& expression) {
  expression.columns.setLeft(left_, Selection::of(pairs_.places), next_rows_ != nullptr);
  expression.columns.setRight(*right_, pairs_.rows);
  return expression.evaluator->evaluate(expression.columns.view()).flat(expression.scratch);
}

void Matcher::recordMatches() {
  if (layout_.tracksRight()) {
    for (const uint32_t row : pairs_.rows) table_.setMatched(row);
  }
  if (!layout_.tracksLeft()) return;
  uint8_t* outcomes = outcomes_.data();
  if (test_) {
    const Vector& holds = evaluate(*test_);
    for (size_t i = 0; i < pairs_.places.size(); ++i) {
      const Outcome own = holds.isNull(i)                   ? kUnknown
                          : holds.values<int64_t>()[i] != 0 ? kMatch
                                                            : kNoMatch;
      outcomes[pairs_.places[i]] = std::max<uint8_t>(outcomes[pairs_.places[i]], own);
    }
  } else {
    const bool allows_one = layout_.node.kind == JoinKind::kSingle;
    for (const uint32_t place : pairs_.places) {
      if (allows_one && outcomes[place] == kMatch) {
        fail(ErrorCode::kSqlRuntime, "a subquery that stands for one value gave more than one row");
      }
      outcomes[place] = kMatch;
    }
  }
  if (layout_.judgesLeftRows()) {
    open_.keepIf([&](size_t i) { return outcomes[open_.places[i]] != kMatch; });
  }
}

Flow Matcher::yieldRest(Operator& next) {
  const size_t size = left_.rows.size;
  if (yields_all_at_once_) {
    output_.setLeft(left_, Selection::first(size), false);
    output_.setRightOrNull(*right_, firsts_);
  } else if (layout_.node.kind == JoinKind::kMark) {
    makeMarks();
    output_.setLeft(left_, Selection::first(size), false);
    output_.setMarks(marks_);
  } else {
    const Outcome wanted = layout_.node.kind == JoinKind::kSemi ? kMatch : kNoMatch;
    const uint8_t* outcomes = outcomes_.data();
    uint32_t* places = pairs_.places.resize(size);
    size_t count = 0;
    for (size_t i = 0; i < size; ++i) {
      places[count] = static_cast<uint32_t>(i);
      count += outcomes[i] == wanted ? 1 : 0;
    }
    if (count == 0) return Flow::kMore;
    output_.setLeft(left_, {places, count}, false);
    output_.setNullRight();
  }
  return next.push(output_.view());
}

void Matcher::makeMarks() {
  const size_t size = left_.rows.size;
  const auto& keys = layout_.node.keys;
  if (!keys.empty() && keys[0].nulls == KeyNulls::kAreUnknown && all_keys_.row_count > 0) {
    const Vector& key = *left_.columns[layout_.left.keys[0]];
    for (size_t i = 0; i < size; ++i) {
      const bool is_open = all_keys_.keys[0].has_null || key.isNull(left_.rows[i]);
      outcomes_[i] = std::max<uint8_t>(outcomes_[i], is_open ? kUnknown : kNoMatch);
    }
  }
  std::ranges::transform(outcomes_, marks_.resetFlat<int64_t>(size),
                         [](uint8_t outcome) { return outcome == kMatch ? 1 : 0; });
  if (std::ranges::count(outcomes_, kUnknown) == 0) return;
  std::ranges::transform(outcomes_, marks_.mutableNulls(),
                         [](uint8_t outcome) { return outcome == kUnknown ? 1 : 0; });
}

std::optional<Flow> RightRowReader::step(JoinTable& table, Operator& next) {
  if (!table.takeRowsToYield(rows_)) return std::nullopt;
  if (rows_.empty()) return Flow::kMore;
  output_.setNullLeft(rows_.size());
  output_.setRight(table.rows(), rows_);
  return next.push(output_.view());
}

}  // namespace gamay
