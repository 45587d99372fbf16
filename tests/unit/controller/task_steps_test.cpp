#include "controller/task_steps.h"

#include <gmock/gmock.h>

#include <random>

#include "cluster/metadata_paths.h"
#include "controller/batched_edits.h"
#include "controller/definitions.h"
#include "controller/segment_swap.h"
#include "unit/controller/lifecycle_fixture.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using Phase = SubtaskPhase;
using testing::HasSubstr;

// A hybrid table whose segments stand for their rows by a mark, with a letter for each row.
class TaskStepsTest : public LifecycleTest {
 protected:
  static constexpr const char* kRows = "rows";
  static constexpr std::array<const char*, 2> kMinions = {"Minion_a", "Minion_b"};

  TaskStepsTest() {
    createTable();
    const TableConfig config = valueOrFail(parseTableConfig(R"({
        "tableName": "t", "tableType": "REALTIME", "segmentsConfig": {"timeColumnName": "ts"},
        "tableIndexConfig": {"streamConfigs": {"streamType": "local"}}})"));
    editor_.edit([&](const ClusterState& state, Transaction& transaction) {
      addTable(state, transaction, config, schemaOf(state, config), clock_.now());
    });
    realtime_ = editor_.read()->findTable("t_REALTIME")->definition->id;
    for (const char* minion : kMinions) {
      join(minion, Role::kMinion);
      setLive(minion, true);
    }
  }

  void setLive(const InstanceId& minion, bool is_live) {
    editor_.edit([&](const ClusterState& state, Transaction& transaction) {
      const std::string path = paths::child(paths::kInstances, minion);
      if (state.instances.contains(minion) == is_live) return;
      if (is_live) transaction.create(path, encodeRecord(InstanceRecord{minion, Role::kMinion}));
      if (!is_live) transaction.remove(path, kAnyVersion);
    });
  }

  // A segment for each letter, named after it.
  void addRows(TableId table, std::string_view letters) {
    editEach(editor_, letters.size(), [&](const ClusterState&, Transaction& transaction, size_t i) {
      SegmentRecord segment = newSegment(std::string(1, letters[i]));
      segment.file->marks[kRows] = segment.name;
      transaction.putSegment(table, segment, std::nullopt);
    });
    serveAll();
  }

  void serveIf(const std::function<bool()>& is_its_turn) {
    editor_.edit([&](const ClusterState& state, Transaction& transaction) {
      for (const auto& [table_name, table] : state.tables) {
        for (const auto& [name, segment] : table->segments) {
          if (!segment->record.file || segment->isFileServed() || !is_its_turn()) continue;
          const std::string path = paths::replica(table->definition->id, name, kServer);
          if (!segment->replicas.empty()) transaction.remove(path, kAnyVersion);
          transaction.create(
              path, encodeRecord(ReplicaRecord{ReplicaState::kOnline, segment->record.file->name}));
        }
      }
    });
  }
  void serveAll() {
    serveIf([] { return true; });
  }

  // Divides the table's free segments among subtasks.
  std::string submit(TableId table, size_t inputs_each, bool is_atomic = false) {
    std::vector<SubtaskPlan> plans;
    const auto state = editor_.read();
    for (const SegmentState* segment : freeSegments(*state, *state->findTable(table))) {
      if (plans.empty() || plans.back().inputs.size() == inputs_each) plans.emplace_back();
      plans.back().inputs.push_back({segment->record.name, segment->record.file->name});
      plans.back().details[kRows] += segment->record.file->marks.at(kRows);
    }
    const TaskRecord task{.name = fmt::format("task{}", ++task_count_),
                          .table = table,
                          .is_atomic = is_atomic,
                          .subtask_count = static_cast<uint32_t>(plans.size()),
                          .attempts_max = 3,
                          .timeout_ms = 60'000,
                          .created_ms = clock_.nowMillis()};
    editor_.edit([&](const ClusterState& current, Transaction& transaction) {
      openTask(current, transaction, task);
      for (uint32_t i = 0; i < plans.size(); ++i) addSubtask(transaction, task, i, plans[i]);
    });
    return task.name;
  }

  std::optional<Lease> lease(const InstanceId& minion = kMinions[0],
                             std::vector<LeaseId> held = {}) {
    std::optional<Lease> given;
    editor_.edit([&](const ClusterState& state, Transaction& transaction) {
      given =
          onLeaseRequest(state, transaction, {minion, held, true}, ++lease_count_, clock_.now());
    });
    return given;
  }

  // Merges the inputs into one offline segment.
  SubtaskReport work(const Lease& lease) {
    const SubtaskRecord& subtask = lease.subtask;
    const std::string name = fmt::format("out{}", subtask.lease);
    const SegmentFile file{.name = newLeasedFileName(name, subtask.lease),
                           .marks = {{kRows, subtask.plan.details.at(kRows)}}};
    if (stores_files_) failIfError(deep_store_.put(id_, file.name, "x"));
    SubtaskOutcome outcome{.added = {{id_, name, file}}};
    for (const TaskInput& input : subtask.plan.inputs) outcome.removed.push_back(input.segment);
    return {lease.task.name, subtask.number, subtask.lease, outcome};
  }

  static SubtaskReport failure(const Lease& lease, bool may_retry) {
    return {lease.task.name, lease.subtask.number, lease.subtask.lease, {}, "no luck", may_retry};
  }

  Status report(const SubtaskReport& report) {
    return catchFailure([&] {
      editor_.edit([&](const ClusterState& state, Transaction& transaction) {
        onReport(state, transaction, report, clock_.now());
      });
    });
  }

  void advance(std::chrono::milliseconds time = {}) {
    clock_.advance(time);
    editUntilDone(editor_, [&](const ClusterState& state, Transaction& transaction) {
      advanceTasks(state, transaction, clock_.now());
    });
  }

  void deleteTask(const std::string& name) {
    editor_.edit([&](const ClusterState& state, Transaction& transaction) {
      removeTask(transaction, *state.tasks.find(name));
    });
  }

  SubtaskRecord subtask(const std::string& task, uint32_t number = 0) {
    return editor_.read()->tasks.find(task)->findSubtask(number)->record;
  }

  // What a query would read, sorted. A row that no server has shows as '?'.
  std::string rows(std::optional<TableId> only = {}) {
    std::string letters;
    const auto state = editor_.read();
    for (const auto& [table_name, table] : state->tables) {
      if (only && table->definition->id != *only) continue;
      for (const auto& [name, segment] : table->segments) {
        if (!segment->record.file || !table->isVisible(segment->record)) continue;
        letters += segment->replicas.empty() ? "?" : segment->record.file->marks.at(kRows);
      }
    }
    std::ranges::sort(letters);
    return letters;
  }

  TableId realtime_{};
  int task_count_ = 0;
  LeaseId lease_count_ = 0;
};

TEST_F(TaskStepsTest, RowsMoveOnlyOnceTheirNewSegmentIsServed) {
  addRows(realtime_, "ab");
  const std::string task = submit(realtime_, 2);
  const SubtaskReport done = work(*lease());
  ASSERT_TRUE(report(done).ok());
  advance();
  EXPECT_EQ(rows(realtime_), "ab");
  EXPECT_EQ(rows(id_), "");

  serveAll();
  advance();
  EXPECT_EQ(rows(realtime_), "");
  EXPECT_EQ(rows(id_), "ab");
  EXPECT_EQ(subtask(task).phase, Phase::kCompleted);
  EXPECT_TRUE(report(done).ok());
  EXPECT_EQ(rows(), "ab");
  EXPECT_THAT(edit([&](const ClusterState&, Transaction& transaction, const TableState& offline) {
                revertSwap(transaction, offline, offline.swaps.begin()->first, true, clock_.now());
              }),
              HasSubstr("cannot be reverted"));
}

TEST_F(TaskStepsTest, AMinionThatWakesHasLostItsLeaseAndItsFiles) {
  addRows(id_, "ab");
  submit(id_, 2);
  const SubtaskReport late = work(*lease(kMinions[0]));
  sweepAfter(0s);
  EXPECT_EQ(storedFiles(), Names({"a", "b", "out1"}));

  setLive(kMinions[0], false);
  advance();
  EXPECT_FALSE(lease(kMinions[1])) << "it waits before a retry";
  advance(1s);
  const SubtaskReport second = work(*lease(kMinions[1]));
  EXPECT_EQ(report(late).code(), ErrorCode::kConflict);
  ASSERT_TRUE(report(second).ok());
  serveAll();
  advance();
  EXPECT_EQ(visible(), Names({"out3"}));
  sweepAfter(1min);
  EXPECT_EQ(recorded(), Names({"out3"}));
  EXPECT_EQ(storedFiles(), Names({"a", "b", "out3"}));
}

TEST_F(TaskStepsTest, RetriesAreBoundedAndWaitEverLonger) {
  addRows(id_, "a");
  const std::string task = submit(id_, 1);
  ASSERT_TRUE(report(failure(*lease(), true)).ok());
  advance(1s);
  ASSERT_TRUE(lease());
  EXPECT_FALSE(lease()) << "a minion that holds nothing has restarted";
  EXPECT_THAT(subtask(task).error, HasSubstr("restarted"));
  advance(3s);
  EXPECT_FALSE(lease());
  advance(1s);
  ASSERT_TRUE(lease());
  advance(61s);
  EXPECT_EQ(subtask(task).phase, Phase::kFailed);
  EXPECT_TRUE(subtask(task).has_timed_out);

  const std::string hopeless = submit(id_, 1);
  ASSERT_TRUE(report(failure(*lease(), false)).ok());
  EXPECT_EQ(subtask(hopeless).phase, Phase::kFailed);
}

TEST_F(TaskStepsTest, WorkOnAnInputThatHasChangedIsRefused) {
  addRows(id_, "ab");
  submit(id_, 2);
  const SubtaskReport done = work(*lease());
  remove("b");
  addRows(id_, "b");
  EXPECT_THAT(report(done).message(), HasSubstr("segment b was replaced"));
  EXPECT_EQ(recorded(), Names({"a", "b"}));
}

TEST_F(TaskStepsTest, DeletingAStagedTaskFreesItsInputs) {
  addRows(realtime_, "ab");
  const std::string task = submit(realtime_, 2);
  ASSERT_TRUE(report(work(*lease())).ok());
  deleteTask(task);
  serveAll();
  advance();
  EXPECT_EQ(rows(realtime_), "ab");
  const auto state = editor_.read();
  EXPECT_EQ(freeSegments(*state, *state->findTable(realtime_)).size(), 2);
  sweepAfter(1min);
  EXPECT_EQ(recorded(), Names());
}

TEST_F(TaskStepsTest, AMoveIsUndoneIfTheOfflineHalfGoes) {
  addRows(realtime_, "ab");
  submit(realtime_, 2);
  ASSERT_TRUE(report(work(*lease())).ok());
  serveAll();
  dropTable();
  advance();
  EXPECT_EQ(rows(), "ab");
}

TEST_F(TaskStepsTest, APartitionsLastSealedSegmentStaysHidden) {
  const auto put = [&](const std::string& name, uint32_t sequence, SegmentPhase phase) {
    SegmentRecord segment = newSegment(name);
    segment.file->marks[kRows] = name;
    if (phase != SegmentPhase::kDurable) segment.file.reset();
    segment.phase = phase;
    segment.stream = StreamRange{.sequence = sequence};
    editor_.edit([&](const ClusterState& state, Transaction& transaction) {
      const SegmentState* old = state.findTable(realtime_)->findSegment(name);
      transaction.putSegment(realtime_, segment,
                             old != nullptr ? std::optional(old->version) : std::nullopt);
    });
    serveAll();
  };
  const auto has = [&](const char* name) {
    return editor_.read()->findTable(realtime_)->findSegment(name) != nullptr;
  };
  put("a", 0, SegmentPhase::kDurable);
  put("b", 1, SegmentPhase::kDurable);
  put("c", 2, SegmentPhase::kConsuming);
  submit(realtime_, 2);
  ASSERT_TRUE(report(work(*lease())).ok());
  serveAll();
  advance();
  sweepAfter(1h);
  EXPECT_FALSE(has("a"));
  EXPECT_TRUE(has("b"));
  EXPECT_EQ(rows(), "ab");

  put("c", 2, SegmentPhase::kDurable);
  put("d", 3, SegmentPhase::kConsuming);
  sweepAfter(0s);
  EXPECT_FALSE(has("b"));
  EXPECT_EQ(rows(), "abc");
  EXPECT_TRUE(editor_.read()->findTable(realtime_)->swaps.empty());
}

TEST_F(TaskStepsTest, AnAtomicTaskLoadsAllOrNothing) {
  addRows(id_, "ab");
  const auto stage_one = [&] {
    SubtaskReport done = work(*lease());
    done.outcome = SubtaskOutcome{.loaded = {newSegment("new")}};
    ASSERT_TRUE(report(done).ok());
  };
  const auto due_count = [&](const std::string& task) {
    return dueLoad(*editor_.read()->tasks.find(task)).size();
  };
  const std::string failing = submit(id_, 1, /*is_atomic=*/true);
  stage_one();
  EXPECT_EQ(due_count(failing), 0);
  ASSERT_TRUE(report(failure(*lease(), false)).ok());
  advance();
  EXPECT_EQ(subtask(failing, 0).phase, Phase::kCancelled);
  EXPECT_EQ(due_count(failing), 0);

  const std::string task = submit(id_, 1, /*is_atomic=*/true);
  stage_one();
  stage_one();
  EXPECT_EQ(due_count(task), 2);
  editor_.edit([&](const ClusterState& state, Transaction& transaction) {
    const auto staged = state.tasks.find(task);
    endLoad(transaction, *staged, *dueLoad(*staged).front(), {}, clock_.now());
  });
  EXPECT_EQ(due_count(task), 0);
  advance();
  EXPECT_EQ(subtask(task, 1).phase, Phase::kCompleted);
}

TEST_F(TaskStepsTest, SettingsCountTowardsTheBoundsOfTheQueue) {
  const TaskRecord task{.name = "large", .table = id_, .settings_json = std::string(100'000, ' ')};
  editor_.edit([&](const ClusterState& state, Transaction& transaction) {
    openTask(state, transaction, task);
  });
  EXPECT_GT(editor_.read()->tasks.find("large")->size_bytes, task.settings_json.size());
}

TEST_F(TaskStepsTest, HistoryIsBoundedAndGoesWithItsTable) {
  addRows(id_, "a");
  for (int i = 0; i < 205; ++i) {
    submit(id_, 1);
    ASSERT_TRUE(report(failure(*lease(), false)).ok());
    clock_.advance(1ms);
  }
  advance(3min);
  EXPECT_EQ(editor_.read()->tasks.size(), 200);
  EXPECT_FALSE(editor_.read()->tasks.find("task5"));
  EXPECT_TRUE(editor_.read()->tasks.find("task6"));
  dropTable();
  advance();
  EXPECT_TRUE(editor_.read()->tasks.empty());
}

class TaskScheduleTest : public TaskStepsTest, public testing::WithParamInterface<int> {};

// Minions die, freeze, restart and repeat themselves, while an operator gets in their way.
TEST_P(TaskScheduleTest, EachRowIsSeenOnceAtEveryStep) {
  constexpr std::string_view kLetters = "abcdefghijkl";
  stores_files_ = false;
  addRows(realtime_, kLetters);
  std::mt19937 random(GetParam());
  const auto below = [&](size_t count) { return random() % count; };
  std::vector<Lease> leases;
  std::map<InstanceId, std::vector<LeaseId>> held;
  int refused_count = 0;

  for (int step = 0; step < 400; ++step) {
    const InstanceId minion = kMinions.at(below(2));
    const auto state = editor_.read();
    const TableId table = below(2) == 0 ? id_ : realtime_;
    const size_t choice = below(100);
    if (choice < 10) {
      if (!freeSegments(*state, *state->findTable(table)).empty()) submit(table, 1 + below(2));
    } else if (choice < 30) {
      if (const std::optional<Lease> given = lease(minion, held[minion])) {
        leases.push_back(*given);
        if (below(5) > 0) held[minion].push_back(given->subtask.lease);
      }
    } else if (choice < 55 && !leases.empty()) {
      const Lease& any = leases[leases.size() - 1 - below(std::min<size_t>(leases.size(), 4))];
      refused_count += report(below(5) > 0 ? work(any) : failure(any, true)).ok() ? 0 : 1;
    } else if (choice < 65) {
      serveIf([&] { return below(2) == 0; });
    } else if (choice < 80) {
      editor_.edit([&](const ClusterState& current, Transaction& transaction) {
        advanceTasks(current, transaction, clock_.now());
      });
    } else if (choice < 86) {
      clock_.advance(std::chrono::seconds(below(40)));
    } else if (choice < 92) {
      setLive(minion, below(3) > 0);
    } else if (choice < 94 && !state->tasks.empty()) {
      deleteTask(std::next(state->tasks.begin(), below(state->tasks.size()))->first);
    } else {
      editor_.edit([&](const ClusterState& current, Transaction& transaction) {
        const TableState& own = *current.findTable(table);
        for (const auto& [id, swap] : own.swaps) {
          if (choice > 95 || swap->record.state != SwapState::kInProgress) continue;
          revertSwap(transaction, own, id, /*is_forced=*/true, clock_.now());
        }
        if (choice > 95) clearSwaps(current, transaction, own, clock_.now());
      });
    }
    ASSERT_EQ(rows(), kLetters) << "at step " << step;
  }
  EXPECT_GT(refused_count, 0);

  // Left alone, it finishes the move.
  setLive(kMinions[0], true);
  for (int round = 0; round < 30; ++round) {
    advance(2min);
    const auto state = editor_.read();
    if (!freeSegments(*state, *state->findTable(realtime_)).empty()) submit(realtime_, 2);
    if (const std::optional<Lease> given = lease()) ASSERT_TRUE(report(work(*given)).ok());
    serveAll();
  }
  EXPECT_EQ(rows(id_), kLetters);
  EXPECT_EQ(rows(), kLetters);
  EXPECT_TRUE(liveLeases(*editor_.read()).empty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, TaskScheduleTest, testing::Range(0, 20));

}  // namespace
}  // namespace gamay
