// Answers a text query from postings whose entries are a text's number and a position in it.
#pragma once

#include <optional>

#include "expr/text/text_query.h"
#include "index/index.h"
#include "index/postings/postings.h"

namespace gamay {

std::optional<Index::Estimate> estimateTextLookup(const Postings& postings, const TextQuery& query,
                                                  NumberRange asked, uint32_t text_count);

// Those of the texts asked about that match, ascending.
Buffer<uint32_t> lookUpTexts(const Postings& postings, const TextQuery& query, NumberRange asked);

}  // namespace gamay
