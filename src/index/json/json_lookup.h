// Answers a JSON filter from postings.
//
// A term is a flat key, a mark and perhaps a value. Its list numbers the documents that have the
// value or, if the key passes through arrays, the elements of the innermost. Elements are numbered
// across all documents, and each knows its parent. So "the same element" is an intersection.
#pragma once

#include <optional>
#include <span>

#include "expr/json/json_filter.h"
#include "index/index.h"
#include "index/json/json_settings.h"
#include "index/postings/postings.h"

namespace gamay {

// UTF-8 has none of these bytes.
inline constexpr char kValueMark = '\xFE';      // The value follows.
inline constexpr char kOmittedMark = '\xFD';    // Something whose key starts so is left out.
inline constexpr char kLongValueMark = '\xFC';  // A value is left out for its length.

struct JsonElement {
  uint32_t parent = 0;  // The element that holds its array or, if none does, the document.
  uint32_t position = 0;
};

// What a lookup reads. It has all elements of the first `text_count` documents.
struct JsonIndexView {
  const Postings& postings;
  const JsonIndexSettings& settings;
  std::span<const JsonElement> elements;
  uint32_t text_count = 0;
};

// Nothing if the filter needs what the index leaves out, or ties different arrays together.
std::optional<Index::Estimate> estimateJsonLookup(const JsonIndexView& index,
                                                  const JsonFilter& filter, NumberRange asked);

// Those of the documents asked about that match, ascending.
Buffer<uint32_t> lookUpJson(const JsonIndexView& index, const JsonFilter& filter,
                            NumberRange asked);

// For each document, one that has only its scalar at `place`, which gives the same value of `type`.
// Nothing if the index cannot tell that, or if the values seldom repeat.
std::optional<Index::StandIns> findJsonStandIns(const JsonIndexView& index, const JsonPlace& place,
                                                Type type);

}  // namespace gamay
