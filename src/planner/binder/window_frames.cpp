#include "planner/binder/window_frames.h"

#include "expr/cast.h"
#include "expr/time/calendar.h"
#include "expr/type_families.h"

namespace gamay {
namespace {

struct OffsetBinder {
  ExprBuilder& builder;
  BindPart bind;

  // A constant that is not negative, and that `type` holds exactly unless it is a FLOAT or DOUBLE.
  Value number(const sql::Node& node, Type type) const {
    const Expr expr = bind(node);
    builder.moveTo(node.position);
    if (!ExprBuilder::isConstant(expr) || !isNumber(expr.type) || builder.isNullConstant(expr)) {
      builder.reject("a frame's offset must be a constant number");
    }
    const Value written = builder.exactValue(expr);
    const Result<Value> real = castValue(written, TypeId::kDouble);
    const bool is_distance = real.ok() && real->as<double>() >= 0;
    if (!is_distance) builder.reject("a frame's offset cannot be negative");
    const Result<Value> value = castValue(written, type);
    const Result<Value> back = value.ok() ? castValue(*value, written.type()) : value;
    if (!back.ok() || (!isReal(type) && *back != written)) {
      builder.reject("this frame's offset must be a value of {}", type.name());
    }
    return *value;
  }

  Value timeSpan(const sql::Node& node, Type key) const {
    if (node.kind != sql::NodeKind::kInterval) {
      return Value::of(key, number(node, TypeId::kLong).as<int64_t>());
    }
    const auto count = number(node.args[0], TypeId::kLong).as<int64_t>();
    const bool counts_days = node.text == "DAY";
    if (node.text == "MONTH") {
      builder.reject("a frame's offset cannot be in months or years, whose lengths vary");
    }
    if (key == TypeId::kDate) {
      if (!counts_days && count % kMillisPerDay != 0) {
        builder.reject("a frame's offset from a DATE must be whole days");
      }
      return Value::of(key, counts_days ? count : count / kMillisPerDay);
    }
    if (counts_days && count > INT64_MAX / kMillisPerDay) builder.reject("the offset is too large");
    return Value::of(key, counts_days ? count * kMillisPerDay : count);
  }

  Value distance(const sql::Node& node, std::span<const Type> order) const {
    builder.moveTo(node.position);
    if (order.size() != 1) builder.reject("RANGE with an offset needs exactly one ORDER BY key");
    const Type key = order[0];
    // Pinot's times are often LONGs of milliseconds.
    const bool is_time = key == TypeId::kDate || key == TypeId::kTimestamp ||
                         (key == TypeId::kLong && node.kind == sql::NodeKind::kInterval);
    if (is_time) return timeSpan(node, key);
    if (!isNumber(key)) {
      builder.reject("RANGE with an offset must sort by a number or a time, not {}", key.name());
    }
    return number(node, key);
  }
};

}  // namespace

WindowFrame bindFrame(ExprBuilder& builder, const sql::Frame& frame, std::span<const Type> order,
                      BindPart bind) {
  const OffsetBinder offsets{builder, bind};
  const auto bound_of = [&](const sql::FrameBound& written) {
    FrameBound bound{.kind = static_cast<FrameBound::Kind>(written.kind)};
    if (written.offset) {
      bound.offset = frame.counts_rows ? offsets.number(*written.offset, TypeId::kLong)
                                       : offsets.distance(*written.offset, order);
    }
    return bound;
  };
  return {.counts_rows = frame.counts_rows,
          .start = bound_of(frame.start),
          .end = bound_of(frame.end),
          .exclusion = static_cast<FrameExclusion>(frame.exclusion)};
}

}  // namespace gamay
