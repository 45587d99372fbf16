// The parts of a pipeline: a source pushes batches through a chain of operators. Each belongs to
// one thread at a time. A Failure thrown by any of them ends the query.
//
// Each call passes on at most one batch. Its vectors and selection stay valid until the next call
// on whoever pushed it, though the BatchView itself may not.
#pragma once

#include <cstdint>
#include <memory>

#include "common/batch.h"
#include "exec/exchange.h"

namespace gamay {

class Operator {
 public:
  virtual ~Operator() = default;

  // `input` has one row or more.
  virtual Flow push(const BatchView& input) = 0;

  // An operator that makes more than a batch of its input says so here. It is then resumed until it
  // has no more, before anything that feeds it runs again. So it can be paused, and cancelled.
  virtual bool hasMore() const { return false; }
  virtual Flow resume() { return Flow::kMore; }

  // Called after the last push, again and again, to pass on a batch's worth of what the operator
  // holds back. Says kEnough once it and all after it are done.
  virtual Flow drain() = 0;
};

class Source {
 public:
  virtual ~Source() = default;

  // Does a short step of work, which pushes at most one batch. Says kEnough when it has no more
  // rows or `next` wants none.
  virtual Flow produce(Operator& next) = 0;
};

// What a pipeline's threads share to get their rows. Safe to use from any thread.
class RowSupply {
 public:
  virtual ~RowSupply() = default;

  // One for each thread. A source that says kBlocked runs `waker`, which outlives it, when it can
  // go on. One that is made when no work is left says kEnough.
  virtual std::unique_ptr<Source> makeSource(const Waker& waker) = 0;

  // How many sources could find work. At most 1 if the order of the rows matters.
  virtual size_t partsLeft() const = 0;
};

// Takes all its input before it gives a row. Pipelines run one after another: first those that
// feed it, and then the one that it supplies.
class Breaker : public RowSupply {
 public:
  // One for each thread of each pipeline that feeds it. Its drain() hands over what it has taken.
  virtual std::unique_ptr<Operator> makeSink() = 0;

  // Called once, when all sinks have drained. Long work is left to the sources.
  virtual void finishInput() = 0;
};

}  // namespace gamay
