// Postings that one thread adds to while any number read them. The writer never waits.
#pragma once

#include <memory>

#include "index/postings/postings.h"

namespace gamay {

class GrowingPostings final : public Postings {
 public:
  GrowingPostings();
  ~GrowingPostings() override;

  void scan(std::string_view prefix, const Visitor& visit) const override;
  std::string_view find(std::string_view term) const override;

  // The rest is for the writer alone. A term's numbers must not descend.

  // Does nothing if the term's list ends with that number.
  void add(std::string_view term, uint32_t number);
  void add(std::string_view term, uint32_t number, uint32_t position);
  // Until this, readers may lack what was added.
  void publish();

  size_t memoryBytes() const;

 private:
  class Terms;
  class TermOrder;

  std::unique_ptr<Terms> terms_;
  std::unique_ptr<TermOrder> order_;
};

}  // namespace gamay
