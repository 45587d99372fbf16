#include "common/vector.h"

#include "common/check.h"
#include "common/compressed_texts.h"
#include "common/status.h"

namespace gamay {
namespace {

template <typename T>
void gatherSlots(const T* source, Selection rows, T* target) {
  if (rows.isPrefix()) {
    std::copy_n(source, rows.size, target);
  } else {
    for (size_t i = 0; i < rows.size; ++i) target[i] = source[rows.rows[i]];
  }
}

// Writes where each chosen array row ends, counting on from `base`, and lists their elements.
Buffer<uint32_t> gatherRanges(const uint32_t* offsets, Selection rows, size_t base,
                              uint32_t* ends) {
  Buffer<uint32_t> elements;
  for (size_t i = 0; i < rows.size; ++i) {
    for (uint32_t e = offsets[rows[i]]; e < offsets[rows[i] + 1]; ++e) elements.push(e);
    ends[i] = static_cast<uint32_t>(base + elements.size());
  }
  if (base + elements.size() > UINT32_MAX) {
    fail(ErrorCode::kResourceLimit, "arrays that are held together may have only {} elements",
         UINT32_MAX);
  }
  return elements;
}

}  // namespace

Vector::Vector(Type type) : type_(type) {
  if (type.is_array) {
    elements_ = std::make_unique<Vector>(type.element());
    resetOffsets(0);
  }
}

size_t Vector::memoryBytes() const {
  return slots_.memoryBytes() + nulls_.memoryBytes() + arena_.memoryBytes() +
         (elements_ ? elements_->memoryBytes() : 0);
}

Value Vector::valueAt(size_t row) const {
  GAMAY_CHECK(!type_.is_array);
  if (isNull(row)) return Value::null(type_);
  return withPhysicalType(type_.physical(),
                          [&]<typename T>() { return Value::of(type_, at<T>(row)); });
}

const Vector& Vector::flat(Vector& scratch) const {
  if (!dictionary_) return *this;
  scratch.type_ = type_;
  withPhysicalType(type_.physical(), [&]<typename T>() {
    const Dictionary dictionary = *dictionary_;
    const uint32_t* source = ids();
    const size_t count = size_;
    T* target = scratch.resetFlat<T>(count);
    if constexpr (std::is_same_v<T, std::string_view>) {
      if (dictionary.compressed != nullptr) {
        return dictionary.compressed->decode({source, count}, target, scratch.arena_);
      }
    }
    for (size_t i = 0; i < count; ++i) target[i] = dictionary.at<T>(source[i]);
  });
  scratch.nulls_.append(nulls_);
  return scratch;
}

std::byte* Vector::resetSlots(size_t size, size_t bytes) {
  size_ = size;
  nulls_.clear();
  dictionary_.reset();
  arena_.clear();
  return slots_.resize(bytes);
}

void Vector::clear() {
  if (type_.is_array) {
    resetOffsets(0);
    elements_->clear();
  } else {
    resetSlots(0, 0);
  }
}

uint32_t* Vector::resetIds(size_t size, const Dictionary& dictionary) {
  auto* ids = resetFlat<uint32_t>(size);
  dictionary_ = dictionary;
  return ids;
}

uint32_t* Vector::resetOffsets(size_t size) {
  auto* offsets = reinterpret_cast<uint32_t*>(resetSlots(size, (size + 1) * sizeof(uint32_t)));
  offsets[0] = 0;
  return offsets;
}

void Vector::gather(const Vector& source, Selection rows) {
  if (type_ != source.type_) *this = Vector(source.type_);
  if (type_.is_array) {
    const auto elements = gatherRanges(source.offsets(), rows, 0, resetOffsets(rows.size) + 1);
    elements_->gather(source.elements(), Selection::of(elements));
  } else if (source.dictionary_) {
    gatherSlots(source.ids(), rows, resetIds(rows.size, *source.dictionary_));
  } else {
    withPhysicalType(type_.physical(), [&]<typename T>() {
      gatherSlots(source.values<T>(), rows, resetFlat<T>(rows.size));
    });
  }
  if (source.nulls() != nullptr) gatherSlots(source.nulls(), rows, nulls_.resize(rows.size));
}

void Vector::pushNull() {
  if (type_.is_array) {
    pushArray();
  } else {
    withPhysicalType(type_.physical(), [&]<typename T>() { pushSlot(T{}); });
  }
  markLastNull();
}

void Vector::pushValue(const Value& value) {
  if (value.isNull()) {
    pushNull();
  } else {
    withPhysicalType(type_.physical(), [&]<typename T>() { push(value.as<T>()); });
  }
}

void Vector::append(const Vector& source, Selection rows) {
  GAMAY_CHECK(!dictionary_ && type_.physical() == source.type_.physical() &&
              type_.is_array == source.type_.is_array);
  if (type_.is_array) {
    auto* ends = reinterpret_cast<uint32_t*>(slots_.extend(rows.size * sizeof(uint32_t)));
    const auto elements = gatherRanges(source.offsets(), rows, elements_->size(), ends);
    elements_->append(source.elements(), Selection::of(elements));
  } else if (source.dictionary_ && source.dictionary_->compressed != nullptr) {
    Buffer<uint32_t> ids;
    gatherSlots(source.ids(), rows, ids.resize(rows.size));
    auto* target = slots_.extend(rows.size * sizeof(std::string_view));
    source.dictionary_->compressed->decode(ids, reinterpret_cast<std::string_view*>(target),
                                           arena_);
  } else {
    withPhysicalType(type_.physical(), [&]<typename T>() {
      T* target = reinterpret_cast<T*>(slots_.extend(rows.size * sizeof(T)));
      if constexpr (std::is_same_v<T, std::string_view>) {
        for (size_t i = 0; i < rows.size; ++i) target[i] = arena_.copy(source.at<T>(rows[i]));
      } else if (source.dictionary_) {
        for (size_t i = 0; i < rows.size; ++i) target[i] = source.at<T>(rows[i]);
      } else {
        gatherSlots(source.values<T>(), rows, target);
      }
    });
  }
  appendNulls(source, rows);
  size_ += rows.size;
}

void Vector::appendNulls(const Vector& source, Selection rows) {
  if (source.nulls() != nullptr) {
    nulls_.resize(size_, 0);
    gatherSlots(source.nulls(), rows, nulls_.extend(rows.size));
  } else if (!nulls_.empty()) {
    nulls_.resize(size_ + rows.size, 0);
  }
}

void Vector::truncate(size_t size) {
  GAMAY_CHECK(!dictionary_ && size <= size_);
  if (type_.is_array) {
    elements_->truncate(offsets()[size]);
    slots_.resize((size + 1) * sizeof(uint32_t));
  } else {
    withPhysicalType(type_.physical(), [&]<typename T>() { slots_.resize(size * sizeof(T)); });
  }
  if (!nulls_.empty()) nulls_.resize(size);
  size_ = size;
}

}  // namespace gamay
