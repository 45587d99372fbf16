#include "controller/controller.h"

#include "cluster/cluster_view.h"
#include "controller/autopilot.h"
#include "controller/definition_calls.h"
#include "controller/loader.h"
#include "controller/rebalancer.h"
#include "controller/reloader.h"
#include "controller/rest.h"
#include "controller/task_queue.h"
#include "controller/task_scheduler.h"
#include "controller/view_keeper.h"

namespace gamay {
namespace {

// A controller stands as soon as it sees no leader. This only paces the retrying of what failed.
constexpr std::chrono::seconds kElectionPeriod(1);

}  // namespace

Controller::Controller(const ControllerEnvironment& environment,
                       std::unique_ptr<ClusterEditor> editor)
    : editor_(std::move(editor)),
      janitor_(*editor_, environment.member.store(), environment.deep_store, environment.clock,
               environment.is_standalone),
      rebalancer_(std::make_unique<Rebalancer>(environment.member, *editor_, environment.clock,
                                               environment.repair_after)),
      context_{.member = environment.member,
               .editor = *editor_,
               .janitor = janitor_,
               .rebalancer = *rebalancer_,
               .deep_store = environment.deep_store,
               .memory = environment.memory,
               .clock = environment.clock,
               .is_standalone = environment.is_standalone,
               .read_permissions = environment.read_permissions,
               .tls = environment.tls,
               .fetcher = environment.fetcher},
      definitions_(std::make_unique<DefinitionCalls>(context_)),
      loader_(std::make_unique<Loader>(context_)),
      reloader_(std::make_unique<Reloader>(context_)) {
  context_.loader = loader_.get();
  context_.reloader = reloader_.get();
  task_queue_ = std::make_unique<TaskQueue>(context_);
  context_.task_queue = task_queue_.get();
  task_scheduler_ = std::make_unique<TaskScheduler>(context_);
  context_.task_scheduler = task_scheduler_.get();
  view_keeper_ = std::make_unique<ViewKeeper>(context_);
  context_.view_keeper = view_keeper_.get();
  autopilot_ = std::make_unique<Autopilot>(context_);
  context_.member.view().setObserver([this](const ClusterState& state) {
    if (!state.leader) election_.wake();
    task_queue_->noteChange(state);
    view_keeper_->noteChange();
  });
  if (environment.is_standalone) return;
  rebalancer_->start();
  // It fails only where the view does too, and the view logs that.
  election_.start(kElectionPeriod,
                  [this] { std::ignore = editor_->tryLead(Janitor::withdrawStagedSegments); });
}

Controller::~Controller() { context_.member.view().setObserver(nullptr); }

void Controller::requestStop() {
  autopilot_->requestStop();
  view_keeper_->requestStop();
  reloader_->requestStop();
  task_scheduler_->requestStop();
  task_queue_->requestStop();
  if (!context_.is_standalone) return;
  autopilot_->stop();
  view_keeper_->stop();
  reloader_->stop();
  task_scheduler_->stop();
  task_queue_->stop();
}

TaskService* Controller::tasks() { return task_queue_.get(); }

Result<std::unique_ptr<Controller>> Controller::start(const ControllerEnvironment& environment) {
  auto editor = std::make_unique<ClusterEditor>(environment.member);
  GAMAY_RETURN_IF_ERROR(editor->tryLead(Janitor::withdrawStagedSegments));
  return std::unique_ptr<Controller>(new Controller(environment, std::move(editor)));
}

HttpRouter Controller::routes() {
  HttpRouter router;
  Routes routes(router, context_);
  addSchemaRoutes(routes);
  addTableRoutes(routes);
  addSegmentRoutes(routes);
  addUploadRoutes(routes);
  addReloadRoutes(routes);
  addSwapRoutes(routes);
  addRecoveryRoutes(routes);
  addStreamRoutes(routes);
  addRoutingRoutes(routes);
  addQueryRoutes(routes);
  addRebalanceRoutes(routes);
  addInstanceRoutes(routes);
  addTenantRoutes(routes);
  addStatusRoutes(routes);
  addTaskRoutes(routes);
  addViewRoutes(routes);
  addAdviceRoutes(routes);
  addInferenceRoutes(routes);
  return router;
}

}  // namespace gamay
