// The terms are a hash table. Few queries need them in order, so those queries do the sorting.
// Nothing is freed or overwritten: a list that outgrows its place is copied, and readers may go on
// with the old copy.
#include "index/postings/growing_postings.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "common/buffer.h"
#include "common/published_table.h"
#include "common/text_arena.h"

namespace gamay {
namespace {

constexpr size_t kEntryBytesMax = 10;  // Two varints.
constexpr uint32_t kNoPosition = UINT32_MAX;

// Its text follows it in memory, and its first list follows that, so most take one cache line.
class Term {
 public:
  static Term& make(std::string_view text, uint32_t hash, TextArena& arena) {
    const size_t bytes = roundUp(sizeof(Term) + text.size() + kEntryBytesMax, alignof(Term));
    char* place = arena.allocate(bytes);
    char* list = std::ranges::copy(text, place + sizeof(Term)).out;
    return *new (place) Term(static_cast<uint32_t>(text.size()), hash, {list, place + bytes});
  }

  uint32_t hash() const { return hash_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), text_size_}; }
  bool is(std::string_view other, uint32_t hash) const { return hash_ == hash && text() == other; }

  std::string_view list() const {
    const size_t size = size_.load(std::memory_order_acquire);  // First: any later copy has these.
    return {list_.load(std::memory_order_acquire), size};
  }

  // Readers see all of the entry or none.
  void append(uint32_t number, uint32_t position, TextArena& arena) {
    size_t size = size_.load(std::memory_order_relaxed);
    char* list = list_.load(std::memory_order_relaxed);
    if (position == kNoPosition && size > 0 && number == last_number_) return;
    if (room_ < kEntryBytesMax) {
      room_ = std::clamp<size_t>(size, 2 * kEntryBytesMax, UINT32_MAX);
      const char* old = std::exchange(list, arena.allocate(size + room_));
      std::copy_n(old, size, list);
      list_.store(list, std::memory_order_release);
    }
    const auto put = [&](uint32_t value) {
      for (; value >= 0x80; value >>= 7, --room_) list[size++] = static_cast<char>(value | 0x80);
      list[size++] = static_cast<char>(value);
      --room_;
    };
    put(number - std::exchange(last_number_, number));
    if (position != kNoPosition) put(position);
    size_.store(size, std::memory_order_release);
  }

 private:
  Term(uint32_t text_size, uint32_t hash, std::span<char> room)
      : list_(room.data()), room_(room.size()), text_size_(text_size), hash_(hash) {}

  std::atomic<char*> list_;
  std::atomic<size_t> size_ = 0;
  uint32_t room_;
  uint32_t last_number_ = 0;
  const uint32_t text_size_;
  const uint32_t hash_;
};

using TermList = std::vector<const Term*>;

uint32_t hashOf(std::string_view text) { return absl::HashOf(text) >> 32; }

// By their first eight bytes where those differ, which spares a look at the terms.
void sortByText(TermList& terms) {
  std::vector<std::pair<uint64_t, const Term*>> keyed;
  keyed.reserve(terms.size());
  for (const Term* term : terms) {
    uint64_t key = 0;
    const std::string_view text = term->text();
    for (size_t i = 0; i < sizeof(key); ++i) {
      key = key << 8 | (i < text.size() ? static_cast<uint8_t>(text[i]) : 0);
    }
    keyed.emplace_back(key, term);
  }
  std::ranges::sort(keyed, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : a.second->text() < b.second->text();
  });
  std::ranges::transform(keyed, terms.begin(), [](const auto& entry) { return entry.second; });
}

}  // namespace

// Entries wait in a short queue, so that the cache misses of many lookups overlap.
class GrowingPostings::Terms {
 public:
  const PublishedTable<Term>& table() const { return table_; }

  void add(std::string_view text, uint32_t number, uint32_t position) {
    const uint32_t hash = hashOf(text);
    table_.prefetchSlot(hash);
    waiting_texts_.append(text);
    waiting_[waiting_count_++] = {hash, static_cast<uint32_t>(text.size()), number, position};
    if (waiting_count_ == waiting_.size()) publish();
  }

  void publish() {
    const auto entries = std::span(waiting_).first(std::exchange(waiting_count_, 0));
    for (const Entry& entry : entries) __builtin_prefetch(table_.likelyEntry(entry.hash));
    const char* next_text = waiting_texts_.data();
    waiting_texts_.clear();
    for (Entry& entry : entries) {
      const std::string_view text(std::exchange(next_text, next_text + entry.size), entry.size);
      entry.term = &findOrInsert(text, entry.hash);
      __builtin_prefetch(entry.term->list().end(), /*rw=*/1);
    }
    for (const Entry& entry : entries) entry.term->append(entry.number, entry.position, lists_);
  }

  size_t memoryBytes() const {
    return nodes_.memoryBytes() + lists_.memoryBytes() + table_.memoryBytes() +
           waiting_texts_.memoryBytes();
  }

 private:
  struct Entry {
    uint32_t hash;
    uint32_t size;
    uint32_t number;
    uint32_t position;
    Term* term;
  };

  Term& findOrInsert(std::string_view text, uint32_t hash) {
    Term* found = table_.find(hash, [&](const Term& term) { return term.is(text, hash); });
    if (found != nullptr) return *found;
    Term& term = Term::make(text, hash, nodes_);
    table_.insert(term);
    return term;
  }

  TextArena nodes_;  // Only multiples of 8 bytes, so all stay aligned.
  TextArena lists_;
  PublishedTable<Term> table_;

  std::array<Entry, 64> waiting_;
  size_t waiting_count_ = 0;
  Buffer<char> waiting_texts_;
};

// The readers' sorted copy of the table's first terms. Those that came since are few.
class GrowingPostings::TermOrder {
 public:
  std::shared_ptr<const TermList> of(const PublishedTable<Term>& table) {
    constexpr size_t kUnsortedMax = 1024;
    const std::scoped_lock lock(mutex_);
    const size_t count = table.size();
    if (count - sorted_->size() <= kUnsortedMax) return sorted_;
    TermList added;
    for (size_t number = sorted_->size(); number < count; ++number) added.push_back(&table[number]);
    sortByText(added);

    const auto merged = std::make_shared<TermList>();
    merged->reserve(count);
    auto old = sorted_->begin();
    for (const Term* term : added) {
      const auto next =
          std::ranges::lower_bound(old, sorted_->end(), term->text(), {}, &Term::text);
      merged->insert(merged->end(), std::exchange(old, next), next);
      merged->push_back(term);
    }
    merged->insert(merged->end(), old, sorted_->end());
    return sorted_ = merged;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const TermList> sorted_ = std::make_shared<const TermList>();
};

GrowingPostings::GrowingPostings()
    : terms_(std::make_unique<Terms>()), order_(std::make_unique<TermOrder>()) {}
GrowingPostings::~GrowingPostings() = default;

void GrowingPostings::scan(std::string_view prefix, const Visitor& visit) const {
  const PublishedTable<Term>& table = terms_->table();
  const std::shared_ptr<const TermList> sorted = order_->of(table);
  TermList recent;
  for (size_t number = sorted->size(), count = table.size(); number < count; ++number) {
    if (table[number].text().starts_with(prefix)) recent.push_back(&table[number]);
  }
  sortByText(recent);

  auto old = std::ranges::lower_bound(*sorted, prefix, {}, &Term::text);
  for (auto young = recent.begin();;) {
    const bool has_old = old != sorted->end() && (*old)->text().starts_with(prefix);
    if (!has_old && young == recent.end()) return;
    const bool takes_old = has_old && (young == recent.end() || (*old)->text() < (*young)->text());
    const Term& term = takes_old ? **old++ : **young++;
    if (!visit(term.text(), term.list())) return;
  }
}

std::string_view GrowingPostings::find(std::string_view term) const {
  const uint32_t hash = hashOf(term);
  const Term* found =
      terms_->table().find(hash, [&](const Term& each) { return each.is(term, hash); });
  return found != nullptr ? found->list() : std::string_view();
}

void GrowingPostings::add(std::string_view term, uint32_t number) {
  terms_->add(term, number, kNoPosition);
}

void GrowingPostings::add(std::string_view term, uint32_t number, uint32_t position) {
  terms_->add(term, number, position);
}

void GrowingPostings::publish() { terms_->publish(); }

size_t GrowingPostings::memoryBytes() const {
  return terms_->memoryBytes() + (terms_->table().size() * sizeof(TermList::value_type));
}

}  // namespace gamay
