// The terms are a skip list, to which the writer also keeps a hash table. Nothing is freed or
// overwritten: a list that outgrows its place is copied, and readers may go on with the old copy.
#include "index/postings/growing_postings.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <initializer_list>

#include "common/short_text_cache.h"
#include "common/text_arena.h"

namespace gamay {
namespace {

constexpr size_t kLevels = 14;  // Each has a quarter of the terms of the one below.
constexpr size_t kVarintBytesMax = 5;

struct Term {
  std::string_view text;
  std::atomic<Term*>* next = nullptr;  // For each of its levels.
  std::atomic<char*> list = nullptr;
  std::atomic<size_t> size = 0;
  size_t capacity = 0;
  uint32_t last_number = 0;

  std::string_view read() const {
    const size_t known = size.load(std::memory_order_acquire);  // First: any later copy has these.
    return {list.load(std::memory_order_acquire), known};
  }
};

}  // namespace

class GrowingPostings::Terms {
 public:
  Terms() : head_(make("", kLevels)) {}

  // The first term from `text` on. Fills `before` with the last one before it on each level.
  Term* seek(std::string_view text, std::array<Term*, kLevels>& before) const {
    Term* at = head_;
    Term* next = nullptr;
    for (size_t level = kLevels; level-- > 0;) {
      while ((next = at->next[level].load(std::memory_order_acquire)) != nullptr &&
             next->text < text) {
        at = next;
      }
      before[level] = at;
    }
    return next;
  }

  Term& findOrInsert(std::string_view text) {
    if (Term* const* recent = recent_.find(text)) return **recent;
    if (const auto found = by_text_.find(text); found != by_text_.end()) {
      recent_.remember(text, found->second);
      return *found->second;
    }
    std::array<Term*, kLevels> before{};
    seek(text, before);
    const size_t levels =
        std::min<size_t>(kLevels, 1 + (std::countl_zero(by_text_.hash_function()(text)) / 2));
    Term* term = make(bytes_.copy(text), levels);
    for (size_t level = 0; level < levels; ++level) {
      std::atomic<Term*>& link = before[level]->next[level];
      term->next[level].store(link.load(std::memory_order_relaxed), std::memory_order_relaxed);
      link.store(term, std::memory_order_release);
    }
    by_text_.emplace(term->text, term);
    return *term;
  }

  // Readers see all of the entry or none.
  void append(Term& term, std::initializer_list<uint32_t> entry) {
    size_t size = term.size.load(std::memory_order_relaxed);
    char* list = term.list.load(std::memory_order_relaxed);
    if (const size_t needed = size + (entry.size() * kVarintBytesMax); needed > term.capacity) {
      term.capacity = std::max(needed, 2 * term.capacity);
      const char* old = std::exchange(list, bytes_.allocate(term.capacity));
      std::copy_n(old, size, list);
      term.list.store(list, std::memory_order_release);
    }
    for (uint32_t value : entry) {
      for (; value >= 0x80; value >>= 7) list[size++] = static_cast<char>(value | 0x80);
      list[size++] = static_cast<char>(value);
    }
    term.size.store(size, std::memory_order_release);
  }

  size_t memoryBytes() const {
    return nodes_.memoryBytes() + bytes_.memoryBytes() + recent_.memoryBytes() +
           (by_text_.capacity() * (sizeof(decltype(by_text_)::value_type) + 1));
  }

 private:
  Term* make(std::string_view text, size_t levels) {
    auto* next =
        reinterpret_cast<std::atomic<Term*>*>(nodes_.allocate(levels * sizeof(std::atomic<Term*>)));
    std::uninitialized_value_construct_n(next, levels);
    return new (nodes_.allocate(sizeof(Term))) Term{text, next};
  }

  TextArena nodes_;  // Only multiples of 8 bytes, so all stay aligned.
  TextArena bytes_;
  Term* head_;
  absl::flat_hash_map<std::string_view, Term*> by_text_;
  ShortTextCache<Term*> recent_;
};

GrowingPostings::GrowingPostings() : terms_(std::make_unique<Terms>()) {}
GrowingPostings::~GrowingPostings() = default;

void GrowingPostings::scan(std::string_view prefix, const Visitor& visit) const {
  std::array<Term*, kLevels> before{};
  const Term* term = terms_->seek(prefix, before);
  while (term != nullptr && term->text.starts_with(prefix) && visit(term->text, term->read())) {
    term = term->next[0].load(std::memory_order_acquire);
  }
}

void GrowingPostings::add(std::string_view term, uint32_t number) {
  Term& found = terms_->findOrInsert(term);
  if (found.capacity > 0 && found.last_number == number) return;
  terms_->append(found, {number - std::exchange(found.last_number, number)});
}

void GrowingPostings::add(std::string_view term, uint32_t number, uint32_t position) {
  Term& found = terms_->findOrInsert(term);
  terms_->append(found, {number - std::exchange(found.last_number, number), position});
}

size_t GrowingPostings::memoryBytes() const { return terms_->memoryBytes(); }

}  // namespace gamay
