// What the text and JSON indexes tell the scan of a lookup.
#pragma once

#include <algorithm>

#include "index/index.h"
#include "index/postings/postings.h"

namespace gamay {

// A lookup cannot be cancelled, so one that would pass over the terms more often is left to the
// scan, which can.
inline constexpr size_t kTermScansMax = 32;

// The texts that a lookup is to tell about.
inline NumberRange textsAskedBy(const IndexedCall& call, uint32_t text_count) {
  const uint32_t end = std::min(call.end_text, text_count);
  return {std::min(call.first_text, end), end};
}

// Gives `use` the call's constants as `parse` reads them, which takes longer than a small lookup.
template <typename Parse, typename Use>
auto withParsed(const IndexedCall& call, Parse parse, Use use) {
  using Parsed = std::invoke_result_t<Parse>;
  if (call.parsed == nullptr) return use(parse());
  if (std::any_cast<Parsed>(call.parsed) == nullptr) *call.parsed = parse();
  return use(*std::any_cast<Parsed>(call.parsed));
}

// For a lookup that reads the part of `list_bytes` that is about the texts `read`. Even at its
// worst it beats parsing each text.
inline Index::Estimate estimateLookup(size_t matches, size_t list_bytes, NumberRange read,
                                      uint32_t text_count) {
  constexpr Cost kFixed{1000};
  constexpr Cost kPerByte{3};
  constexpr Cost kPerTextMax{100};
  const double share = static_cast<double>(read.size()) / std::max(text_count, 1U);
  return {std::min<size_t>(matches, text_count),
          kFixed + std::min<Cost>(kPerByte * list_bytes, kPerTextMax * text_count) * share};
}

}  // namespace gamay
