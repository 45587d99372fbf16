#include "segment/remote_rows.h"

namespace gamay {
namespace {

class WrappedRows final : public Segment,
                          private RemoteRows,
                          public std::enable_shared_from_this<WrappedRows> {
 public:
  WrappedRows(std::shared_ptr<const Segment> segment, std::function<void(FetchRequest&)> widen,
              std::function<void(PinnedSegment&)> wrap)
      : segment_(std::move(segment)),
        rows_(*segment_->remoteRows()),
        widen_(std::move(widen)),
        wrap_(std::move(wrap)) {}

  RowId rowCount() const override { return segment_->rowCount(); }
  const Column* findColumn(ColumnId /*id*/) const override { return nullptr; }
  const RemoteRows* remoteRows() const override { return this; }

 private:
  ValueBounds boundsOf(ColumnId column) const override { return rows_.boundsOf(column); }
  bool post(std::function<void()> work) const override { return rows_.post(std::move(work)); }
  std::string fetchSection(SectionKind kind) const override { return rows_.fetchSection(kind); }

  std::optional<std::vector<PinnedSegment>> findAtHand(const FetchRequest& request) const override {
    std::optional<std::vector<PinnedSegment>> pieces = rows_.findAtHand(widened(request));
    if (pieces) std::ranges::for_each(*pieces, wrap_);
    return pieces;
  }

  std::vector<RemotePiece> divide(const FetchRequest& request) const override {
    std::vector<RemotePiece> pieces = rows_.divide(widened(request));
    for (RemotePiece& piece : pieces) {
      piece.fetch = [self = shared_from_this(),
                     fetch = std::move(piece.fetch)](const FetchRequest& asked) {
        PinnedSegment rows = fetch(self->widened(asked));
        if (rows.segment) self->wrap_(rows);
        return rows;
      };
    }
    return pieces;
  }

  FetchRequest widened(FetchRequest request) const {
    widen_(request);
    return request;
  }

  const std::shared_ptr<const Segment> segment_;
  const RemoteRows& rows_;
  const std::function<void(FetchRequest&)> widen_;
  const std::function<void(PinnedSegment&)> wrap_;
};

}  // namespace

void forEachPiece(const PinnedSegment& segment, const FetchRequest& request,
                  const std::function<void(const PinnedSegment&)>& visit) {
  const RemoteRows* remote = segment.segment->remoteRows();
  if (remote == nullptr) return visit(segment);
  for (const RemotePiece& piece : remote->divide(request)) {
    if (const PinnedSegment rows = piece.fetch(request); rows.segment) visit(rows);
  }
}

void wrapRows(PinnedSegment& segment, std::function<void(FetchRequest&)> widen,
              std::function<void(PinnedSegment&)> wrap) {
  if (segment.segment->remoteRows() == nullptr) return wrap(segment);
  segment.segment =
      std::make_shared<WrappedRows>(segment.segment, std::move(widen), std::move(wrap));
}

}  // namespace gamay
