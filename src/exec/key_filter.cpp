#include "exec/key_filter.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "common/bits.h"
#include "common/hash.h"
#include "common/ordered_code.h"

namespace gamay {
namespace {

using Form = KeyFilter::Form;

constexpr size_t kWordsMax = KeyFilter::kBytesMax / sizeof(uint64_t);
constexpr size_t kListKeysMax = 1024;
constexpr size_t kListedTextBytesMax = 256;
// A bitmap this small is quick to clear and stays in the cache, however few of its bits are set.
constexpr uint64_t kSmallBitmapBits = uint64_t{1} << 23;
constexpr uint64_t kBitmapBitsPerKeyMax = 128;
constexpr uint64_t kBloomKeysPerWord = 4;
constexpr uint64_t kBloomKeysPerWordMax = 16;

// It ends with a clear word, where codes outside it are looked up.
uint64_t bitmapWords(IntegerRange bounds) {
  return distanceBetween(bounds.min & ~int64_t{63}, bounds.max) / 64 + 2;
}

struct Shape {
  Form form = Form::kRange;
  size_t word_count = 0;
};

Shape bloomShape(uint64_t key_count) {
  if (key_count / kBloomKeysPerWordMax > kWordsMax) return {};
  return {Form::kBloom, std::min(std::bit_ceil(key_count / kBloomKeysPerWord + 8), kWordsMax)};
}

Shape shapeFor(const KeyFilter::Outline& keys) {
  if (keys.key_count == 0 || keys.bounds.min > keys.bounds.max) return {};
  const uint64_t words = bitmapWords(keys.bounds);
  const bool is_dense =
      words <= kSmallBitmapBits / 64 || words / (kBitmapBitsPerKeyMax / 64) <= keys.key_count;
  if (keys.physical == Physical::kInteger && is_dense && words <= kWordsMax) {
    return {Form::kBitmap, words};
  }
  return bloomShape(keys.key_count);
}

// Nodes must agree on these two.
size_t bloomWord(uint64_t hash, size_t word_count) { return hash >> 32 & (word_count - 1); }
uint64_t bloomBits(uint64_t hash) {
  const auto bit = [hash](int shift) { return uint64_t{1} << (hash >> shift & 63); };
  return bit(0) | bit(6) | bit(12) | bit(18);
}

void setShared(uint64_t& word, uint64_t bits) {
  const std::atomic_ref shared(word);
  if ((shared.load(std::memory_order_relaxed) & bits) != bits) {
    shared.fetch_or(bits, std::memory_order_relaxed);
  }
}

void listSetCodes(std::span<const uint64_t> words, int64_t first_code, Buffer<int64_t>& codes) {
  codes.clear();
  for (size_t i = 0; i < words.size(); ++i) {
    for (uint64_t word = words[i]; word != 0; word &= word - 1) {
      codes.push(first_code + static_cast<int64_t>(i * 64 + std::countr_zero(word)));
    }
  }
}

}  // namespace

KeyFilter::KeyFilter(const Outline& outline)
    : physical_(outline.physical),
      bounds_(outline.key_count == 0 ? kNoCodes : outline.bounds),
      key_count_(outline.key_count) {
  const auto [form, word_count] = shapeFor(outline);
  shape(form, word_count);
  // A bitmap finds its distinct keys for itself.
  if (form != Form::kBitmap && key_count_ <= kListKeysMax * 4) list_.emplace();
}

size_t KeyFilter::bytesFor(const Outline& outline) {
  return shapeFor(outline).word_count * sizeof(uint64_t);
}

void KeyFilter::shape(Form form, size_t word_count) {
  form_ = form;
  words_.assign(word_count, 0);
}

void KeyFilter::add(const Vector& keys, Selection rows) {
  Buffer<uint32_t> not_null;
  rows = withoutNullKeys(keys, rows, not_null);
  Buffer<int64_t> scratch;
  addCodes(keyCodes(keys, rows, scratch));
  if (!list_) return;
  const std::scoped_lock lock(adding_to_list_);
  for (size_t i = 0; i < rows.size; ++i) list_->push_back(keys.valueAt(rows[i]));
}

void KeyFilter::addCodes(std::span<const int64_t> codes) {
  if (form_ == Form::kBitmap) {
    // Keys often come in order, and then many share one write.
    const int64_t first = firstCode();
    size_t word = 0;
    uint64_t bits = 0;
    for (const int64_t code : codes) {
      const uint64_t bit = distanceBetween(first, code);
      if (bit / 64 != word)
        setShared(words_[std::exchange(word, bit / 64)], std::exchange(bits, 0));
      bits |= uint64_t{1} << bit % 64;
    }
    setShared(words_[word], bits);
  } else if (form_ == Form::kBloom) {
    for (const int64_t code : codes) {
      const uint64_t hash = mixBits(code);
      setShared(words_[bloomWord(hash, words_.size())], bloomBits(hash));
    }
  }
}

void KeyFilter::finish() {
  if (form_ != Form::kBitmap) {
    settleList();
    return;
  }
  key_count_ = countBits(words_);
  if (key_count_ > kListKeysMax) return;
  Buffer<int64_t> codes;
  listSetCodes(words_, firstCode(), codes);
  list_.emplace();
  for (const int64_t code : codes) list_->push_back(Value::of(TypeId::kLong, code));
}

void KeyFilter::settleList() {
  if (!list_) return;
  withPhysicalType(physical_, [&]<typename T>() {
    const auto before = [](const Value& a, const Value& b) {
      return sortsBefore(a.as<T>(), b.as<T>());
    };
    std::ranges::sort(*list_, before);
    const auto repeats = std::ranges::unique(*list_, std::not_fn(before));
    list_->erase(repeats.begin(), repeats.end());
  });
  key_count_ = list_->size();
  const auto is_long = [&](const Value& key) {
    return physical_ == Physical::kText && key.as<std::string_view>().size() > kListedTextBytesMax;
  };
  if (list_->size() > kListKeysMax || std::ranges::any_of(*list_, is_long)) list_.reset();
}

std::shared_ptr<const KeyFilter> KeyFilter::merge(
    std::span<const std::shared_ptr<const KeyFilter>> parts) {
  auto whole = std::make_shared<KeyFilter>();
  Outline outline{.physical = parts.front()->physical_, .bounds = kNoCodes};
  size_t bloom_words = 0;
  uint64_t bitmap_keys = 0;
  bool is_only_range = false;
  for (const auto& part : parts) {
    if (part->passesAll() || part->physical_ != outline.physical) return whole;
    if (part->passesNone()) continue;
    outline.key_count += part->key_count_;
    outline.bounds = spanning(outline.bounds, part->bounds_);
    if (part->form_ == Form::kBloom) bloom_words = std::max(bloom_words, part->words_.size());
    if (part->form_ == Form::kBitmap) bitmap_keys += part->key_count_;
    is_only_range |= part->form_ == Form::kRange;
  }
  whole->physical_ = outline.physical;
  whole->bounds_ = outline.bounds;
  whole->key_count_ = outline.key_count;
  if (is_only_range) return whole;

  const Shape shape =
      bloom_words == 0
          ? shapeFor(outline)
          : Shape{Form::kBloom, std::max(bloom_words, bloomShape(2 * bitmap_keys).word_count)};
  whole->shape(shape.form, shape.word_count);
  if (shape.form != Form::kBitmap) whole->list_.emplace();
  for (const auto& part : parts) {
    if (!part->passesNone()) whole->absorb(*part);
  }
  whole->finish();
  return whole;
}

void KeyFilter::absorb(const KeyFilter& part) {
  if (list_ && part.list_) {
    list_->insert(list_->end(), part.list_->begin(), part.list_->end());
  } else {
    list_.reset();
  }
  if (part.form_ == Form::kBloom) {
    for (size_t i = 0; i < words_.size(); ++i) {
      words_[i] |= part.words_[i & (part.words_.size() - 1)];
    }
  } else if (form_ == Form::kBitmap) {
    uint64_t* words = &words_[distanceBetween(firstCode(), part.firstCode()) / 64];
    for (const uint64_t word : part.words_) *words++ |= word;
  } else {
    constexpr size_t kWordsAtOnce = 64;
    const auto words = std::span(part.words_).first(part.words_.size() - 1);
    Buffer<int64_t> codes;
    for (size_t first = 0; first < words.size(); first += kWordsAtOnce) {
      listSetCodes(words.subspan(first, std::min(kWordsAtOnce, words.size() - first)),
                   part.firstCode() + static_cast<int64_t>(first * 64), codes);
      addCodes(codes);
    }
  }
}

void KeyFilter::write(ByteWriter& out) const {
  out.put(physical_);
  out.put(form_);
  out.put(bounds_.min);
  out.put(bounds_.max);
  out.put(key_count_);
  out.put(static_cast<uint32_t>(words_.size()));
  out.putArray<uint64_t>(words_);
  out.put(list_.has_value());
  if (!list_) return;
  out.put(static_cast<uint32_t>(list_->size()));
  for (const Value& key : *list_) out.putValue(key);
}

std::shared_ptr<const KeyFilter> KeyFilter::read(ByteReader& in) {
  auto filter = std::make_shared<KeyFilter>();
  filter->physical_ = in.getEnum(Physical::kText);
  const Form form = in.getEnum(Form::kBloom);
  filter->bounds_.min = in.get<int64_t>();
  filter->bounds_.max = in.get<int64_t>();
  filter->key_count_ = in.get<uint64_t>();
  const auto word_count = in.get<uint32_t>();
  const bool has_its_size = form == Form::kRange   ? word_count == 0
                            : form == Form::kBloom ? std::has_single_bit(word_count)
                                                   : filter->physical_ == Physical::kInteger &&
                                                         !filter->passesNone() &&
                                                         word_count == bitmapWords(filter->bounds_);
  ByteReader::require(has_its_size && word_count <= kWordsMax, "a key filter of the wrong size");
  const std::string_view words = in.getRaw(word_count * sizeof(uint64_t));
  filter->shape(form, word_count);
  std::ranges::copy(words, reinterpret_cast<char*>(filter->words_.data()));
  ByteReader::require(form != Form::kBitmap || filter->words_[word_count - 1] == 0,
                      "a key past its filter's bounds");
  if (!in.get<bool>()) return filter;

  const uint32_t count = in.getCount();
  ByteReader::require(count <= kListKeysMax, "too long a list of keys");
  filter->list_.emplace();
  for (uint32_t i = 0; i < count; ++i) {
    const Value& key = filter->list_->emplace_back(in.getValue());
    ByteReader::require(!key.isNull() && key.type().physical() == filter->physical_,
                        "a key of the wrong type");
  }
  return filter;
}

void KeyFilter::test(std::span<const int64_t> codes, uint8_t* passes) const {
  const uint64_t* words = words_.data();
  const size_t word_count = words_.size();
  if (form_ == Form::kBitmap) {
    const int64_t first = firstCode();
    const uint64_t clear_bit = word_count * 64 - 1;
    for (const int64_t code : codes) {
      *passes++ = testBit(words, std::min(distanceBetween(first, code), clear_bit));
    }
  } else if (form_ == Form::kBloom) {
    for (const int64_t code : codes) {
      const uint64_t hash = mixBits(code);
      *passes++ = (bloomBits(hash) & ~words[bloomWord(hash, word_count)]) == 0;
    }
  } else {
    const IntegerRange bounds = bounds_;
    for (const int64_t code : codes) *passes++ = bounds.min <= code && code <= bounds.max;
  }
}

bool KeyFilter::mayPassAny(IntegerRange range) const {
  range = {std::max(range.min, bounds_.min), std::min(range.max, bounds_.max)};
  if (range.min > range.max) return false;
  if (list_) {
    const auto next = std::ranges::lower_bound(*list_, range.min, {}, &Value::as<int64_t>);
    return next != list_->end() && next->as<int64_t>() <= range.max;
  }
  constexpr uint64_t kSearchedBitsMax = 1 << 14;
  if (form_ != Form::kBitmap || distanceBetween(range.min, range.max) > kSearchedBitsMax) {
    return true;
  }
  return std::any_of(&words_[distanceBetween(firstCode(), range.min) / 64],
                     &words_[distanceBetween(firstCode(), range.max) / 64 + 1],
                     [](uint64_t word) { return word != 0; });
}

double KeyFilter::shareOf(IntegerRange range) const {
  const IntegerRange within{std::max(range.min, bounds_.min), std::min(range.max, bounds_.max)};
  if (within.min > within.max) return 0;
  const double density =
      form_ == Form::kRange ? 1
                            : std::min(1.0, static_cast<double>(key_count_) / codeCountOf(bounds_));
  return codeCountOf(within) / codeCountOf(range) * density;
}

}  // namespace gamay
