// Arrays that one thread appends to while others read, without locks. A reader may touch only the
// items that the writer has told it of since appending them, with release and acquire ordering.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

namespace gamay {

// Contiguous. It grows by copying, and keeps the old copies for readers that still use them.
template <typename T>
class PublishedArray {
 public:
  const T* data() const { return data_.load(std::memory_order_acquire); }
  // For an array whose last item may be replaced.
  T load(size_t index) const {
    return std::atomic_ref(const_cast<T&>(data()[index])).load(std::memory_order_acquire);
  }

  // The rest is for the writer alone.
  size_t size() const { return size_; }
  size_t memoryBytes() const { return 2 * capacity_ * sizeof(T); }

  void push(T item) {
    if (size_ == capacity_) {
      capacity_ = std::max<size_t>(16, capacity_ * 2);
      copies_.push_back(std::make_unique_for_overwrite<T[]>(capacity_));
      std::copy_n(data(), size_, copies_.back().get());
      data_.store(copies_.back().get(), std::memory_order_release);
    }
    copies_.back()[size_++] = item;
  }
  void replaceLast(T item) {
    std::atomic_ref(copies_.back()[size_ - 1]).store(item, std::memory_order_release);
  }

 private:
  std::atomic<const T*> data_ = nullptr;
  std::vector<std::unique_ptr<T[]>> copies_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

// In chunks, so that items never move.
template <typename T>
class ChunkedArray {
  static constexpr size_t kChunkItems = 4096;

 public:
  class Reader {
   public:
    explicit Reader(const T* const* chunks) : chunks_(chunks) {}
    const T& operator[](size_t index) const {
      return chunks_[index / kChunkItems][index % kChunkItems];
    }

   private:
    const T* const* chunks_;
  };
  Reader reader() const { return Reader(directory_.data()); }

  // The rest is for the writer alone.
  size_t size() const { return size_; }
  size_t memoryBytes() const { return chunks_.size() * kChunkItems * sizeof(T); }

  // Appends make(0), make(1) and so on.
  template <typename Make>
  void append(size_t count, Make make) {
    for (size_t done = 0; done < count;) {
      const size_t used = size_ % kChunkItems;
      if (used == 0) {
        chunks_.push_back(std::make_unique_for_overwrite<T[]>(kChunkItems));
        directory_.push(chunks_.back().get());
      }
      T* slots = chunks_.back().get() + used;
      const size_t step = std::min(count - done, kChunkItems - used);
      for (size_t i = 0; i < step; ++i) slots[i] = static_cast<T>(make(done + i));
      done += step;
      size_ += step;
    }
  }

 private:
  PublishedArray<const T*> directory_;
  std::vector<std::unique_ptr<T[]>> chunks_;
  size_t size_ = 0;
};

}  // namespace gamay
