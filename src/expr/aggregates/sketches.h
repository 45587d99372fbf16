// The accumulator of every aggregate whose state is a sketch. A Sketch has add(), state(),
// mergeState() and memoryBytes(); and mergeSerialized(), if it has a public format.
#pragma once

#include <absl/strings/escaping.h>

#include "common/value_text.h"
#include "expr/aggregate.h"
#include "expr/aggregates/fold.h"
#include "expr/sketches/value_hasher.h"

namespace gamay {

template <typename Sketch>
concept HasPublicFormat = requires(Sketch sketch) { sketch.mergeSerialized(""); };

template <typename Sketch>
struct SketchRecipe {
  Sketch empty;
  std::optional<HashKind> hash;  // If none, the sketch is given DOUBLEs.
  Type result_type;
  std::function<void(Sketch&, Vector&)> write_result;
};

template <typename Sketch>
class Sketches final : public Accumulator {
 public:
  explicit Sketches(SketchRecipe<Sketch> recipe) : recipe_(std::move(recipe)) {
    if (recipe_.hash) hasher_.emplace(*recipe_.hash);
  }

  void grow(size_t group_count) override { sketches_.resize(group_count, recipe_.empty); }

  void add(Columns arguments, const uint32_t* groups, size_t rows) override {
    const Vector& values = *arguments[0];
    if constexpr (HasPublicFormat<Sketch>) {
      if (values.type() == TypeId::kBytes) {
        update(groups, values.nulls(), rows, [&](Sketch& sketch, size_t row) {
          // No bytes at all are what a BYTES column holds in place of a null.
          const auto bytes = values.at<std::string_view>(row);
          if (!bytes.empty()) sketch.mergeSerialized(bytes);
        });
        return;
      }
    }
    if constexpr (requires(Sketch sketch) { sketch.estimate(); }) {
      const std::span<const uint64_t> hashes = hasher_->hash(values, rows);
      update(groups, values.nulls(), rows,
             [&](Sketch& sketch, size_t row) { sketch.add(hashes[row]); });
    } else {
      update(groups, values.nulls(), rows,
             [&](Sketch& sketch, size_t row) { sketch.add(values.at<double>(row)); });
    }
  }

  void merge(Columns states, const uint32_t* groups, size_t rows) override {
    update(groups, nullptr, rows, [&](Sketch& sketch, size_t row) {
      sketch.mergeState(states[0]->at<std::string_view>(row));
    });
  }

  void writeStates(Selection groups, std::span<Vector> states) override {
    for (size_t i = 0; i < groups.size; ++i) states[0].push(sketches_[groups[i]].state());
  }

  void writeResults(Selection groups, Vector& results) override {
    for (size_t i = 0; i < groups.size; ++i) recipe_.write_result(sketches_[groups[i]], results);
  }

  size_t memoryBytes() const override {
    return sketches_.capacity() * sizeof(Sketch) + sketch_bytes_ +
           (hasher_ ? hasher_->memoryBytes() : 0);
  }

 private:
  template <typename Step>
  void update(const uint32_t* groups, const uint8_t* nulls, size_t rows, Step step) {
    size_t grown_bytes = 0;
    foldRows(sketches_.data(), groups, nulls, rows, [&](Sketch& sketch, size_t row) {
      grown_bytes -= sketch.memoryBytes();
      step(sketch, row);
      grown_bytes += sketch.memoryBytes();
    });
    sketch_bytes_ += grown_bytes;
  }

  SketchRecipe<Sketch> recipe_;
  std::optional<ValueHasher> hasher_;
  std::vector<Sketch> sketches_;
  size_t sketch_bytes_ = 0;
};

// A BYTES argument holds serialised sketches, if they have a public format.
template <typename Sketch>
AggregateForm sketching(Type argument, const std::string& state_key,
                        const SketchRecipe<Sketch>& recipe) {
  return {.argument_types = {argument},
          .state_types = {TypeId::kBytes},
          .result_types = {recipe.result_type},
          .make_accumulator = [=](Type) { return std::make_unique<Sketches<Sketch>>(recipe); },
          .state_key = state_key};
}

// What an aggregate returns: its `Raw` form gives the sketch itself.
enum class SketchOutput : uint8_t { kEstimate, kSketch };

// The two texts in which Pinot returns a sketch.

template <typename Sketch>
void writeHex(Sketch& sketch, Vector& results) {
  std::string text;
  appendHex(text, sketch.serialize());
  results.push(text);
}

template <typename Sketch>
void writeBase64(Sketch& sketch, Vector& results) {
  results.push(absl::Base64Escape(sketch.serialize()));
}

}  // namespace gamay
