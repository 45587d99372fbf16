#include "table/message_format.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include <algorithm>

#include "table/config_document.h"

namespace gamay {
namespace {

struct DecoderClass {
  std::string_view name;  // Within org.apache.pinot.plugin.
  MessageEncoding encoding;
  bool is_framed = false;
};

constexpr std::array<DecoderClass, 8> kDecoderClasses = {{
    {"inputformat.json.JSONMessageDecoder", MessageEncoding::kJson},
    {"stream.kafka.KafkaJSONMessageDecoder", MessageEncoding::kJson},
    {"inputformat.csv.CSVMessageDecoder", MessageEncoding::kCsv},
    {"inputformat.avro.SimpleAvroMessageDecoder", MessageEncoding::kAvro},
    {"inputformat.protobuf.ProtoBufMessageDecoder", MessageEncoding::kProtobuf},
    {"inputformat.json.confluent.KafkaConfluentSchemaRegistryJsonMessageDecoder",
     MessageEncoding::kJson, true},
    {"inputformat.avro.confluent.KafkaConfluentSchemaRegistryAvroMessageDecoder",
     MessageEncoding::kAvro, true},
    {"inputformat.protobuf.KafkaConfluentSchemaRegistryProtoBufMessageDecoder",
     MessageEncoding::kProtobuf, true},
}};

constexpr std::array<std::string_view, 12> kCsvProperties = {
    "fileFormat",          "header",
    "skipHeader",          "delimiter",
    "multiValueDelimiter", "multiValueDelimiterEnabled",
    "quoteCharacter",      "escapeCharacter",
    "commentMarker",       "nullStringValue",
    "ignoreEmptyLines",    "ignoreSurroundingSpaces"};

const DecoderClass& decoderClassAt(const ConfigNode& node) {
  const std::string full_name = node.text("");
  if (full_name.empty()) return kDecoderClasses.front();
  const std::string_view name = absl::StripPrefix(full_name, "org.apache.pinot.plugin.");
  const auto* const found = std::ranges::find(kDecoderClasses, name, &DecoderClass::name);
  if (found == kDecoderClasses.end()) {
    node.refuse(fmt::format(
        "{} is not supported; use Pinot's JSONMessageDecoder, CSVMessageDecoder, "
        "SimpleAvroMessageDecoder, ProtoBufMessageDecoder, or one for Confluent's schema registry",
        full_name));
  }
  return *found;
}

ConfigNode property(const ConfigNode& settings, std::string_view name) {
  return settings[fmt::format("stream.kafka.decoder.prop.{}", name)];
}

// Confluent's client takes each with or without this prefix.
ConfigNode registryProperty(const ConfigNode& settings, std::string_view name) {
  ConfigNode prefixed = property(settings, fmt::format("schema.registry.{}", name));
  ConfigNode bare = property(settings, name);
  if (!prefixed) return bare;
  bare.ignore("the same setting with schema.registry. before it takes precedence");
  return prefixed;
}

// No message quotes the URL, which may hold a password.
std::vector<std::string> readUrls(const ConfigNode& node) {
  static const RE2 kUrl(R"((?i)https?://[[:graph:]]+)");
  std::vector<std::string> urls;
  const std::string list = node.text();
  if (absl::StrContains(list, '@')) {
    node.reject(
        "a password in the URL could not be hidden; set "
        "stream.kafka.decoder.prop.basic.auth.user.info to user:password instead");
  }
  for (const std::string_view item : absl::StrSplit(list, ',')) {
    const std::string_view url = absl::StripSuffix(absl::StripAsciiWhitespace(item), "/");
    if (!RE2::FullMatch(url, kUrl) || url.find_first_of("?#") != std::string_view::npos) {
      node.reject("write it as http://host:port or https://host:port");
    }
    urls.emplace_back(url);
  }
  return urls;
}

void readLogin(const ConfigNode& settings, SchemaRegistryConfig& registry) {
  const auto secret = [&](std::string_view kind, std::string_view source, std::string_view name) {
    const ConfigNode chosen =
        registryProperty(settings, fmt::format("{}.credentials.source", kind));
    if (chosen.isSet() && !absl::EqualsIgnoreCase(chosen.text(), source) &&
        chosen.text() != kHiddenSecret) {
      chosen.refuse(fmt::format("only {} is supported, with {}.{}", source, kind, name));
    }
    const ConfigNode node = registryProperty(settings, fmt::format("{}.{}", kind, name));
    std::string value = node.text("");
    if (std::ranges::any_of(value, absl::ascii_iscntrl)) node.reject("it has a control character");
    return value;
  };
  registry.user_and_password = secret("basic.auth", "USER_INFO", "user.info");
  registry.bearer_token = secret("bearer.auth", "STATIC_TOKEN", "token");
}

SchemaRegistryConfig readRegistry(const ConfigNode& settings) {
  SchemaRegistryConfig registry{
      .urls = readUrls(property(settings, "schema.registry.rest.url")),
      .cached_schemas_max = static_cast<size_t>(
          property(settings, "cached.schema.map.capacity").integer(1, 100'000, 1000))};
  readLogin(settings, registry);
  if (const ConfigNode file = registryProperty(settings, "ssl.truststore.location"); file.isSet()) {
    if (!absl::EqualsIgnoreCase(registryProperty(settings, "ssl.truststore.type").text(""),
                                "PEM")) {
      file.refuse(
          "JKS and PKCS12 trust stores are not supported; export the certificates with "
          "`keytool -list -rfc` and set schema.registry.ssl.truststore.type to PEM");
    }
    registry.authority_file = file.text();
  }
  if (const ConfigNode file = registryProperty(settings, "ssl.keystore.location"); file.isSet()) {
    file.refuse("client certificates for the registry are not supported; use a password or token");
  }
  return registry;
}

std::string readDescriptorPath(const ConfigNode& node) {
  static const RE2 kLocalFile(R"((?:file:(?://)?)?(/.+))");
  std::string path;
  if (!RE2::FullMatch(node.text(), kLocalFile, &path)) {
    node.refuse("only a file on each server is supported; write it as file:///folder/name.desc");
  }
  return path;
}

}  // namespace

std::shared_ptr<const MessageFormat> readKafkaMessageFormat(const ConfigNode& settings) {
  const DecoderClass& decoder = decoderClassAt(settings["stream.kafka.decoder.class.name"]);
  MessageFormat format{decoder.encoding, decoder.is_framed};
  if (format.encoding == MessageEncoding::kJson) {
    if (!format.is_framed) return nullptr;
    property(settings, "schema.registry.rest.url").ignore("JSON is read without its schema");
    return std::make_shared<const MessageFormat>(format);
  }
  if (const ConfigNode extractor = property(settings, "recordExtractorClass");
      extractor.isSet() && !extractor.text().starts_with("org.apache.pinot.plugin.inputformat.")) {
    extractor.refuse("a custom class is not supported; remove this key");
  }
  if (format.is_framed) {
    format.registry = readRegistry(settings);
  } else if (format.encoding == MessageEncoding::kCsv) {
    for (const std::string_view name : kCsvProperties) {
      if (const ConfigNode node = property(settings, name)) {
        format.csv_properties.emplace(name, node.text());
      }
    }
  } else if (format.encoding == MessageEncoding::kAvro) {
    format.avro_schema = property(settings, "schema").text();
    format.avro_prefix_bytes =
        static_cast<size_t>(property(settings, "leading.bytes.to.strip").integer(0, INT32_MAX, 0));
  } else {
    format.descriptor_path = readDescriptorPath(property(settings, "descriptorFile"));
    format.protobuf_message = property(settings, "protoClassName").text("");
  }
  return std::make_shared<const MessageFormat>(std::move(format));
}

void requireLocalStreamOfJson(const ConfigNode& settings) {
  const ConfigNode node = settings["stream.local.decoder.class.name"];
  const DecoderClass& decoder = decoderClassAt(node);
  if (decoder.encoding != MessageEncoding::kJson || decoder.is_framed) {
    node.refuse("the local stream takes only lines of JSON; remove this key, or use Kafka");
  }
}

}  // namespace gamay
