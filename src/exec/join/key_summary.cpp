#include "exec/join/key_summary.h"

namespace gamay {
namespace {

IntegerRange boundsOf(std::span<const int64_t> codes) {
  IntegerRange bounds = kNoCodes;
  for (const int64_t code : codes) bounds = spanning(bounds, {code, code});
  return bounds;
}

}  // namespace

void KeySummary::add(const JoinSide& side, const BatchView& rows, Buffer<int64_t>& scratch) {
  row_count += rows.rows.size;
  for (size_t k = 0; k < keys.size(); ++k) {
    const Vector& values = *rows.columns[side.keys[k]];
    Buffer<uint32_t> not_null;
    const Selection chosen = withoutNullKeys(values, rows.rows, not_null);
    keys[k].has_null |= chosen.size < rows.rows.size;
    keys[k].bounds = values.type().physical() == Physical::kText
                         ? kAllCodes
                         : spanning(keys[k].bounds, boundsOf(keyCodes(values, chosen, scratch)));
  }
}

void KeySummary::add(const KeySummary& other) {
  row_count += other.row_count;
  for (size_t k = 0; k < keys.size(); ++k) {
    keys[k].bounds = spanning(keys[k].bounds, other.keys[k].bounds);
    keys[k].has_null |= other.keys[k].has_null;
  }
}

}  // namespace gamay
