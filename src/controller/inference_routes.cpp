// /infer: a schema and table config for a file, or for a Kafka topic's latest messages. Nothing is
// stored; the reply is a body for /tableConfigs.
#include <nlohmann/json.hpp>

#include "controller/rest.h"
#include "ingest/files/inferred_table.h"
#include "ingest/stream.h"
#include "net/multipart.h"

namespace gamay {
namespace {

constexpr int32_t kSampledPartitionsMax = 8;
constexpr int64_t kMessagesPerPartition = 200;
constexpr std::chrono::seconds kSampleTimeMax(10);
constexpr std::chrono::milliseconds kPollTime(200);

std::string tableNameIn(const HttpRequest& request, std::string_view source) {
  const std::string_view given = request.queryParameter("tableName").value_or("");
  std::string name = given.empty() ? fullNameIn(request, tableNameFor(source)) : std::string(given);
  failIfError(checkObjectName(name).withContext("tableName"));
  return name;
}

Json proposalFor(const std::string& name, const InputFile& file, std::string_view format) {
  ColumnSurvey survey;
  failIfError(survey.add(file, valueOrFail(parseReaderOptions(format, {}))));
  const std::vector<SurveyedColumn> columns = survey.columns();
  if (columns.empty()) fail(ErrorCode::kInvalidArgument, "the data has no columns");
  const InferredTable table = inferTable(name, columns);
  Json remarks = Json::object();
  for (const SurveyedColumn& column : columns) {
    if (!column.remark.empty()) remarks[column.name] = column.remark;
  }
  return {{"inputFormat", format},
          {"remarks", std::move(remarks)},
          {"tableConfigs",
           {{"tableName", name},
            {"schema", parseJson(table.schema, "the schema")},
            {"offline", parseJson(table.config, "the config")}}}};
}

HttpResponse inferFromFile(ControllerContext& /*context*/, const HttpRequest& request) {
  const FormPart part = isMultipart(request) ? valueOrFail(parseMultipart(request)).front()
                                             : FormPart{.content = request.content()};
  const auto file = inputOfBytes(part.content);
  const std::string_view format = nameOf(valueOrFail(guessFileFormat(*file, part.file_name)));
  return jsonReply(proposalFor(tableNameIn(request, part.file_name), *file, format));
}

// A line for each message.
std::string sampleOf(const TopicConfig& topic) {
  const auto stream = valueOrFail(openStream(StreamType::kKafka, topic, nullptr, ""));
  const int32_t partition_count =
      std::min(valueOrFail(stream->describe()).partition_count, kSampledPartitionsMax);
  const auto deadline = std::chrono::steady_clock::now() + kSampleTimeMax;
  std::string lines;
  for (int32_t partition = 0; partition < partition_count; ++partition) {
    const OffsetRange range = valueOrFail(stream->offsets(partition));
    const StreamOffset from =
        std::max(range.earliest, StreamOffset{format_as(range.latest) - kMessagesPerPartition});
    const auto reader = valueOrFail(stream->read(partition, from));
    while (reader->position() < range.latest && std::chrono::steady_clock::now() < deadline) {
      for (const StreamMessage& message :
           valueOrFail(reader->poll(kMessagesPerPartition, kPollTime))) {
        // One bad message must not spoil the proposal, as it will not spoil the table.
        if (Json::accept(message.payload)) lines.append(message.payload) += '\n';
      }
    }
  }
  return lines;
}

HttpResponse inferFromTopic(ControllerContext& /*context*/, const HttpRequest& request) {
  const TopicConfig topic{.name = std::string(requiredParameter(request, "topic")),
                          .broker_list = std::string(requiredParameter(request, "brokerList"))};
  const std::string name = tableNameIn(request, toNameText(topic.name));
  const std::string sample = sampleOf(topic);
  if (sample.empty())
    fail(ErrorCode::kInvalidArgument, "the topic has no JSON messages to infer from");
  Json proposal = proposalFor(name, *inputOfBytes(sample), "json");
  Json& bundle = proposal["tableConfigs"];
  Json config = std::move(bundle["offline"]);
  bundle.erase("offline");
  config["tableType"] = "REALTIME";
  if (!config["segmentsConfig"].contains("timeColumnName")) {
    constexpr const char* kAdded = "ingested_at";
    bundle["schema"]["dateTimeFieldSpecs"].push_back({{"name", kAdded},
                                                      {"dataType", "TIMESTAMP"},
                                                      {"format", "TIMESTAMP"},
                                                      {"granularity", "1:MILLISECONDS"}});
    config["segmentsConfig"]["timeColumnName"] = kAdded;
    proposal["remarks"][kAdded] = "the messages have no time, so each row gets that of its arrival";
  }
  config["tableIndexConfig"]["streamConfigs"] = {
      {"streamType", "kafka"},
      {"stream.kafka.broker.list", topic.broker_list},
      {"stream.kafka.topic.name", topic.name},
      {"stream.kafka.consumer.prop.auto.offset.reset", "smallest"}};
  bundle["realtime"] = std::move(config);
  return jsonReply(proposal);
}

}  // namespace

void addInferenceRoutes(Routes& routes) {
  routes.addUpload("/infer/file", Need::kManage, inferFromFile);
  routes.add("POST", "/infer/topic", Need::kManage, inferFromTopic);
}

}  // namespace gamay
