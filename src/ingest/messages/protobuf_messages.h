#pragma once

#include "ingest/messages/message_parser.h"

namespace gamay {

// As makeMessageParser().
std::unique_ptr<MessageParser> makeProtobufMessageParser(const MessageFormat& format,
                                                         const Schema& schema, RowWriter& rows);

}  // namespace gamay
