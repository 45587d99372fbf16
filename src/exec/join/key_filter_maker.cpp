#include "exec/join/key_filter_maker.h"

#include "exec/key_filter.h"
#include "exec/key_filter_board.h"

namespace gamay {

KeyFilterMaker::KeyFilterMaker(const JoinLayout& layout, const QueryContext& context)
    : layout_(layout), board_(context.key_filters), memory_(*context.memory, MemoryUse::kQuery) {
  if (usesKeyFilters(context)) sources_ = layout.node.key_filters;
}

KeyFilterMaker::~KeyFilterMaker() {
  for (const KeyFilterSource& source : sources_) {
    board_->publish(source.filter, source.is_partial, std::make_shared<KeyFilter>());
  }
}

void KeyFilterMaker::begin(const KeySummary& keys) {
  for (const KeyFilterSource& source : sources_) {
    const uint32_t parts = source.is_partial ? board_->workerCount() : 1;
    const KeyFilter::Outline outline{
        .physical = layout_.right.types[layout_.right.keys[source.key]].physical(),
        .key_count = keys.row_count * parts,
        .bounds = keys.keys[source.key].bounds};
    // The board has all the parts, and then their union too.
    const size_t bytes = KeyFilter::bytesFor(outline) * (parts > 1 ? parts + 1 : 1);
    const bool fits = memory_.resize(memory_.bytes() + bytes).ok();
    filters_.push_back(fits ? std::make_shared<KeyFilter>(outline) : nullptr);
  }
}

void KeyFilterMaker::add(const BatchView& right_rows) {
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Vector& keys = *right_rows.columns[layout_.right.keys[sources_[i].key]];
    if (filters_[i]) filters_[i]->add(keys, right_rows.rows);
  }
}

void KeyFilterMaker::publish() {
  for (std::shared_ptr<KeyFilter>& filter : filters_) {
    if (filter) filter->finish();
    board_->publish(sources_.front().filter, sources_.front().is_partial,
                    filter ? std::move(filter) : std::make_shared<KeyFilter>());
    sources_ = sources_.subspan(1);
  }
}

}  // namespace gamay
