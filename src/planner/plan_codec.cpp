// One list of fields for each kind of node serves both directions, so that they cannot disagree.
// Functions travel by name. The order of PlanNode's alternatives is part of the format.
#include "planner/plan_codec.h"

#include <algorithm>
#include <concepts>

#include "common/bytes.h"
#include "expr/aggregate.h"
#include "expr/scalar_function.h"
#include "planner/plan_check.h"
#include "planner/plan_walk.h"
#include "sql/parser.h"

namespace gamay {
namespace {

constexpr uint8_t kFormatVersion = 5;
// No partial aggregation in it merges states. What fits it is written in it.
constexpr uint8_t kWorkerFormatVersion = 4;
// It has no workers, and no node after GapfillNode. What fits it is written in it, so that a
// cluster answers queries of one table while it is being upgraded. Parameters are the same in both.
constexpr uint8_t kScatterFormatVersion = 3;
constexpr UnnestRules kScatterUnnestRules = {.keeps_null = true};

// Lists within lists, which bounds recursion over a decoded plan. Binding adds a few levels for
// each level of syntax, and an alias can put one whole expression inside another.
constexpr size_t kDepthMax = size_t{16} * sql::kNestingMax;

template <typename T, typename Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

void fields(auto& io, Is<Expr> auto& x) {
  io(x.kind, x.type, x.index, x.args);
  if (x.kind == ExprKind::kCall) io(x.function);
}
void fields(auto& io, Is<ScanColumn> auto& x) {
  io(x.id, x.name, x.type, x.reads_nulls, x.default_value, x.sole_use);
}
void fields(auto& io, Is<KeyFilterUse> auto& x) { io(x.filter, x.column); }
void fields(auto& io, Is<ScanNode> auto& x) {
  io(x.table, x.columns, x.filter, x.outputs);
  if (io.version > kScatterFormatVersion) io(x.id, x.spread, x.key_filters);
}
void fields(auto& io, Is<ReceiveNode> auto& x) {
  io(x.fragment);
  if (io.version > kScatterFormatVersion) io(x.order);
}
void fields(auto& /*io*/, Is<SingleRowNode> auto& /*x*/) {}
void fields(auto& io, Is<FilterNode> auto& x) { io(x.condition); }
void fields(auto& io, Is<ProjectNode> auto& x) { io(x.columns); }
void fields(auto& io, Is<UnnestNode> auto& x) {
  if (io.version == kScatterFormatVersion) {
    if constexpr (!std::is_const_v<std::remove_reference_t<decltype(x)>>) {
      x = {.arrays = std::vector<Expr>(1), .rules = kScatterUnnestRules};
    }
    return io(x.arrays.front());
  }
  io(x.arrays, x.rules.adds_position, x.rules.keeps_null, x.rules.keeps_empty);
}
void fields(auto& io, Is<KeptRowsNode> auto& x) { io(x.fragment); }
void fields(auto& /*io*/, Is<UnionNode> auto& /*x*/) {}
void fields(auto& io, Is<ExpandNode> auto& x) { io(x.lists); }
void fields(auto& io, Is<JoinKey> auto& x) { io(x.left, x.right, x.nulls); }
void fields(auto& io, Is<AsofKey> auto& x) { io(x.left, x.right, x.comparison); }
void fields(auto& io, Is<KeyFilterSource> auto& x) { io(x.filter, x.key, x.is_partial); }
void fields(auto& io, Is<JoinNode> auto& x) {
  io(x.kind, x.keys, x.condition, x.test, x.asof, x.outputs, x.key_filters);
}
void fields(auto& io, Is<FrameBound> auto& x) { io(x.kind, x.offset); }
void fields(auto& io, Is<WindowCall> auto& x) {
  io(x.function, x.arguments, x.aggregate, x.ignores_nulls, x.frame.counts_rows, x.frame.start,
     x.frame.end, x.frame.exclusion, x.result_type);
}
void fields(auto& io, Is<WindowNode> auto& x) { io(x.partition_columns, x.order, x.calls); }
void fields(auto& io, Is<AggregateCall> auto& x) {
  io(x.function, x.arguments, x.settings, x.distinct, x.filter, x.result_type);
}
void fields(auto& io, Is<AggregateNode> auto& x) {
  io(x.step, x.keys, x.calls);
  if (io.version > kWorkerFormatVersion) io(x.merging_call_count);
}
void fields(auto& io, Is<SortKey> auto& x) { io(x.column, x.descending, x.nulls_first); }
void fields(auto& io, Is<SortNode> auto& x) { io(x.keys, x.limit); }
void fields(auto& io, Is<LimitNode> auto& x) { io(x.offset, x.count); }
void fields(auto& io, Is<GapfillNode> auto& x) {
  io(x.time_column, x.time_format, x.start_ms, x.end_ms, x.bucket_ms, x.span_ms, x.series_columns,
     x.carried_columns);
}
void fields(auto& io, Is<PlanNode> auto& x) { io(x.operation, x.inputs, x.output_types); }
void fields(auto& io, Is<Fragment> auto& x) {
  io(x.placement, x.root);
  if (io.version > kScatterFormatVersion) io(x.delivery, x.hash_columns);
}
void fields(auto& io, Is<Plan> auto& x) { io(x.fragments, x.column_names); }

bool fitsScatterFormat(const ScanNode& scan) {
  return scan.id == 0 && scan.spread == Spread::kAny && scan.key_filters.empty();
}
bool fitsScatterFormat(const ReceiveNode& receive) { return receive.order.empty(); }
bool fitsScatterFormat(const UnnestNode& unnest) {
  const UnnestRules& rules = unnest.rules;
  return unnest.arrays.size() == 1 && rules.keeps_null && !rules.keeps_empty &&
         !rules.adds_position;
}
template <typename T>
bool fitsScatterFormat(const T& /*operation*/) {
  return Is<T, SingleRowNode> || Is<T, FilterNode> || Is<T, ProjectNode> || Is<T, AggregateNode> ||
         Is<T, SortNode> || Is<T, LimitNode> || Is<T, GapfillNode>;
}
bool treeFitsScatterFormat(const PlanNode& node) {
  return std::visit([](const auto& each) { return fitsScatterFormat(each); }, node.operation) &&
         std::ranges::all_of(node.inputs, treeFitsScatterFormat);
}

uint8_t formatFor(const Plan& plan) {
  bool merges = false;
  forEachOf<AggregateNode>(plan, [&](const AggregateNode& aggregate, const PlanNode& /*node*/) {
    merges |= aggregate.merging_call_count > 0;
  });
  if (merges) return kFormatVersion;
  const bool fits = std::ranges::all_of(plan.fragments, [](const Fragment& fragment) {
    return fragment.placement <= Placement::kTableServers &&
           fragment.delivery == Delivery::kGather && treeFitsScatterFormat(fragment.root);
  });
  return fits ? kScatterFormatVersion : kWorkerFormatVersion;
}

class Encoder {
 public:
  explicit Encoder(uint8_t format) : version(format) { put(format); }

  const uint8_t version;

  void operator()(const auto&... items) { (put(items), ...); }
  std::string take() { return out_.take(); }

 private:
  template <typename T>
  void put(const T& item) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      out_.put(item);
    } else {
      fields(*this, item);
    }
  }
  template <typename T>
  void put(std::span<const T> items) {
    put(static_cast<uint32_t>(items.size()));
    for (const T& item : items) put(item);
  }
  template <typename T>
  void put(const std::vector<T>& items) {
    put(std::span<const T>(items));
  }
  template <typename T>
  void put(const std::optional<T>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
  template <typename... Ts>
  void put(const std::variant<Ts...>& item) {
    put(static_cast<uint8_t>(item.index()));
    std::visit(*this, item);
  }
  void put(const std::string& text) { out_.putText(text); }
  void put(Type type) { out_.putType(type); }
  void put(const Value& value) { out_.putValue(value); }
  void put(const AggregateFunction* function) { out_.putText(function->name); }
  void put(const ScalarFunction* function) {
    out_.putText(function->name);
    put(function->argument_types);
  }

  ByteWriter out_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : in_(bytes) { get(version); }

  uint8_t version = 0;

  void operator()(auto&... items) { (get(items), ...); }
  bool atEnd() const { return in_.atEnd(); }

 private:
  template <typename T>
  void get(T& item) {
    if constexpr (std::is_arithmetic_v<T>) {
      item = in_.get<T>();
    } else {
      fields(*this, item);
    }
  }
  template <typename T>
  void get(std::vector<T>& items) {
    ByteReader::require(++depth_ <= kDepthMax, "a plan that nests too deeply");
    for (uint32_t left = in_.getCount(); left > 0; --left) get(items.emplace_back());
    --depth_;
  }
  template <typename T>
  void get(std::optional<T>& item) {
    if (in_.get<bool>()) get(item.emplace());
  }
  template <typename... Ts>
  void get(std::variant<Ts...>& item) {
    const auto index = in_.get<uint8_t>();
    ByteReader::require(index < sizeof...(Ts), "an unknown operator");
    uint8_t candidate = 0;
    ((candidate++ == index ? get(item.template emplace<Ts>()) : void()), ...);
  }
  void get(ExprKind& kind) { kind = in_.getEnum(ExprKind::kAnyElement); }
  void get(AggregateStep& step) { step = in_.getEnum(AggregateStep::kFinal); }
  void get(Placement& placement) { placement = in_.getEnum(Placement::kFirstWorker); }
  void get(Delivery& delivery) { delivery = in_.getEnum(Delivery::kKeep); }
  void get(Spread& spread) { spread = in_.getEnum(Spread::kWhole); }
  void get(JoinKind& kind) { kind = in_.getEnum(JoinKind::kSingle); }
  void get(KeyNulls& nulls) { nulls = in_.getEnum(KeyNulls::kAreUnknown); }
  void get(AsofComparison& comparison) { comparison = in_.getEnum(AsofComparison::kBelow); }
  void get(WindowFunction& function) { function = in_.getEnum(WindowFunction::kNthValue); }
  void get(FrameBound::Kind& kind) { kind = in_.getEnum(FrameBound::Kind::kUnboundedFollowing); }
  void get(FrameExclusion& exclusion) { exclusion = in_.getEnum(FrameExclusion::kTies); }
  void get(ColumnId& id) { id = ColumnId{in_.get<uint64_t>()}; }
  void get(std::string& text) { text = in_.getText(); }
  void get(Type& type) { type = in_.getType(); }
  void get(Value& value) { value = in_.getValue(); }
  void get(const AggregateFunction*& function) {
    function = findAggregateFunction(in_.getText());
    ByteReader::require(function != nullptr, "an aggregate that this node does not have");
  }
  void get(const ScalarFunction*& function) {
    const std::string_view name = in_.getText();
    std::vector<Type> argument_types;
    get(argument_types);
    function = findScalarFunction(name, argument_types);
    ByteReader::require(function != nullptr, "a function that this node does not have");
  }

  ByteReader in_;
  size_t depth_ = 0;
};

std::string encode(uint8_t version, const auto& item) {
  Encoder encoder(version);
  encoder(item);
  return encoder.take();
}

template <typename T>
T decode(std::string_view bytes) {
  Decoder decoder(bytes);
  if (decoder.version < kScatterFormatVersion || decoder.version > kFormatVersion) {
    fail(ErrorCode::kUnsupported,
         "the plan is in format {}, but this node reads format {}; upgrade the older",
         decoder.version, kFormatVersion);
  }
  T item;
  decoder(item);
  ByteReader::require(decoder.atEnd(), "bytes after the end");
  return item;
}

}  // namespace

std::string encodePlan(const Plan& plan) { return encode(formatFor(plan), plan); }

Result<Plan> decodePlan(std::string_view bytes) {
  return catchFailure([&] {
    auto plan = decode<Plan>(bytes);
    checkPlan(plan, std::nullopt);
    return plan;
  });
}

std::string encodeParameters(std::span<const Value> parameters) {
  return encode(kScatterFormatVersion, parameters);
}

Result<std::vector<Value>> decodeParameters(std::string_view bytes) {
  return catchFailure([&] { return decode<std::vector<Value>>(bytes); });
}

Status checkParameters(const Plan& plan, std::span<const Value> parameters) {
  return catchFailure([&] { checkPlan(plan, parameters); });
}

}  // namespace gamay
