#include "query/view_forwarding.h"

#include "cluster/member.h"
#include "cluster/view_service.h"

namespace gamay {
namespace {

// In the codes that a query's client knows.
Status asQueryError(const Status& status) {
  if (status.code() == ErrorCode::kNotFound) return {ErrorCode::kUnknownTable, status.message()};
  const bool is_refusal =
      status.code() == ErrorCode::kAlreadyExists || status.code() == ErrorCode::kInvalidArgument;
  return is_refusal ? Status(ErrorCode::kSqlValidation, status.message()) : status;
}

Result<std::string> changeView(const QueryRequest& request, const Catalog& catalog,
                               const ClusterMember& member) {
  const Dialect dialect = request.multistage_route ? Dialect::kMultiStage : Dialect::kSingleStage;
  GAMAY_ASSIGN_OR_RETURN(const ViewChange change,
                         planViewChange(request.sql, request.options, dialect, catalog));
  GAMAY_ASSIGN_OR_RETURN(ControllerService* const leader, member.leader());
  ViewService* views = leader->views();
  if (views == nullptr) return Status(ErrorCode::kUnsupported, "the controller keeps no views");
  const Result<ViewChangeReply> reply = views->changeView(change);
  if (!reply.ok()) return asQueryError(reply.status());
  const char* outcome = change.drops ? (reply->is_changed ? "dropped" : "does not exist")
                                     : (reply->is_changed ? "created" : "already exists");
  return fmt::format("view {} {}", change.view.name, outcome);
}

}  // namespace

QueryResult runViewCommand(const QueryRequest& request, const Catalog& catalog,
                           const ClusterMember& member, MemoryBudget& memory) {
  const Result<std::string> outcome = changeView(request, catalog, member);
  QueryResult result{.status = outcome.status(), .multistage = request.multistage_route};
  if (!outcome.ok()) return result;
  result.column_names = {"status"};
  result.column_types = {TypeId::kString};
  Batch& row = result.batches.emplace_back(result.column_types);
  row.columns[0].push(std::string_view(*outcome));
  result.row_count = row.row_count = 1;
  result.memory = std::make_unique<MemoryReservation>(memory, MemoryUse::kQuery);
  return result;
}

}  // namespace gamay
