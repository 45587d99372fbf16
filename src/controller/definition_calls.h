// CREATE, DROP, REFRESH and INSERT, as brokers pass them on once they have checked the user's
// permission.
#pragma once

#include "cluster/definition_service.h"
#include "controller/controller_context.h"

namespace gamay {

class DefinitionCalls final : public DefinitionService {
 public:
  explicit DefinitionCalls(ControllerContext& context) : context_(context) {}

  Result<ChangeReply> changeView(const ViewChange& change) override;
  Result<ChangeReply> changeTable(const TableChange& change) override;
  Result<ChangeReply> changeLake(const LakeChange& change) override;
  Result<ChangeReply> awaitClustering(const ClusteringWait& wait) override;
  Result<StagedRows> insertRows(const RowInsertion& insertion) override;

 private:
  ControllerContext& context_;
};

}  // namespace gamay
