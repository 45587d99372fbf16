openapi: 3.1.0
info:
  title: Gamay
  version: 0.1.0
  description: >-
    The REST routes of all roles. An operation's tags name the roles that have it, and x-needs the
    permission that it takes (security.md). The header `database` chooses the database of the tables
    that a request names. controller-api.md and query-api.md describe the bodies.
  license: {name: Apache License 2.0, identifier: Apache-2.0}
servers:
  - {url: "http://localhost:9000", description: A controller}
  - {url: "http://localhost:8099", description: A broker}
security: [{password: []}, {token: []}, {}]

components:
  securitySchemes:
    password: {type: http, scheme: basic}
    token: {type: http, scheme: bearer}
  parameters:
    broker: {name: broker, in: path, required: true, schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {type: string}}
    instance: {name: instance, in: path, required: true, schema: {type: string}}
    job: {name: job, in: path, required: true, schema: {type: string}}
    schema: {name: schema, in: path, required: true, schema: {type: string}}
    segment: {name: segment, in: path, required: true, schema: {type: string}}
    table: {name: table, in: path, required: true, schema: {type: string}}
    task: {name: task, in: path, required: true, schema: {type: string}}
    tenant: {name: tenant, in: path, required: true, schema: {type: string}}
    type: {name: type, in: path, required: true, schema: {type: string}}
    view: {name: view, in: path, required: true, schema: {type: string}}
  requestBodies:
    Document:
      required: true
      content: {application/json: {schema: {type: object}}}
    File:
      content:
        application/octet-stream: {}
        multipart/form-data:
          schema: {type: object, properties: {file: {type: string, format: binary}}}
    Lines:
      required: true
      content: {application/x-ndjson: {}}
    Query:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [sql]
            properties:
              sql: {type: string}
              queryOptions: {type: string, examples: ["dialect=standard;timeoutMs=500"]}
  responses:
    Refusal:
      description: 400, 401, 403, 404, 409 or 503, with the cause.
      content:
        application/json:
          schema: {type: object, properties: {code: {type: integer}, error: {type: string}}}
    Answer:
      description: The result or, in `exceptions`, why there is none.
      content:
        application/json:
          schema:
            type: object
            required: [exceptions, requestId, numRowsResultSet, timeUsedMs]
            properties:
              resultTable:
                type: object
                properties:
                  dataSchema:
                    type: object
                    properties:
                      columnNames: {type: array, items: {type: string}}
                      columnDataTypes: {type: array, items: {type: string}}
                  rows: {type: array, items: {type: array}}
              exceptions:
                type: array
                items:
                  type: object
                  properties: {errorCode: {type: integer}, message: {type: string}}
              requestId: {type: string}
              numRowsResultSet: {type: integer}
              timeUsedMs: {type: integer}

x-responses:
  - &json
    "200": {description: Success., content: {application/json: {}}}
    default: &refusal {$ref: "#/components/responses/Refusal"}
  - &text
    "200": {description: Success., content: {text/plain: {}}}
    default: *refusal
  - &file
    "200": {description: The file., content: {"*/*": {}}}
    default: *refusal
  - &answer
    "200": {$ref: "#/components/responses/Answer"}
    default: *refusal

paths:
  /schemas:
    get:
      summary: List the schemas' names
      tags: [controller]
      x-needs: login
      responses: *json
    post:
      summary: Add or replace a schema
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: override, in: query, schema: {type: boolean}}
        - {name: force, in: query, schema: {type: boolean}}
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
  /schemas/validate:
    post:
      summary: Check a schema, and store nothing
      tags: [controller]
      x-needs: manage
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
  /schemas/{schema}:
    parameters:
      - $ref: "#/components/parameters/schema"
    get:
      summary: Get the normalised schema
      tags: [controller]
      x-needs: describe
      responses: *json
    put:
      summary: Replace a schema
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: force, in: query, schema: {type: boolean}}
        - {name: reload, in: query, schema: {type: boolean}}
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
    delete:
      summary: Delete a schema that no table uses
      tags: [controller]
      x-needs: manage
      responses: *json
  /tables/{table}/schema:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Get a table's schema
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /tables:
    get:
      summary: List the tables' names
      tags: [controller]
      x-needs: login
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: sortType, in: query, schema: {type: string}}
        - {name: sortAsc, in: query, schema: {type: boolean}}
      responses: *json
    post:
      summary: Add a table, whose schema must exist
      tags: [controller]
      x-needs: manage
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
  /tables/validate:
    post:
      summary: Check a table config, and store nothing
      tags: [controller]
      x-needs: manage
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
  /tables/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Get the config of each half
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
    put:
      summary: Replace a table config
      tags: [controller]
      x-needs: manage
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
    delete:
      summary: Delete a table, and keep its schema
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: retention, in: query, schema: {type: string}}
      responses: *json
  /tables/{table}/state:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Tell whether a table is enabled
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
    put:
      summary: Enable or disable queries of a table
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: state, in: query, required: true, schema: {type: string}}
      responses: *json
  /tableConfigs:
    get:
      summary: List the tables' names
      tags: [controller]
      x-needs: login
      responses: *json
    post:
      summary: Add a schema with its tables
      tags: [controller]
      x-needs: manage
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
  /tableConfigs/validate:
    post:
      summary: Check a schema with its tables, and store nothing
      tags: [controller]
      x-needs: manage
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
  /tableConfigs/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Get a schema with its tables
      tags: [controller]
      x-needs: describe
      responses: *json
    put:
      summary: Replace a schema with its tables
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: forceTableSchemaUpdate, in: query, schema: {type: boolean}}
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
    delete:
      summary: Delete a schema with its tables
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: retention, in: query, schema: {type: string}}
      responses: *json
  /segments/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: List the segments' names
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: startTimestamp, in: query, schema: {type: integer}}
        - {name: endTimestamp, in: query, schema: {type: integer}}
        - {name: excludeOverlapping, in: query, schema: {type: boolean}}
      responses: *json
    delete:
      summary: Delete the named segments, or all that are sealed
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: segments, in: query, schema: {type: array, items: {type: string}}}
        - {name: retention, in: query, schema: {type: string}}
      responses: *json
  /segments/{table}/servers:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: List the segments by server
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /segments/{table}/{segment}:
    parameters:
      - $ref: "#/components/parameters/table"
      - $ref: "#/components/parameters/segment"
    get:
      summary: Download a segment's archive
      tags: [controller]
      x-needs: read
      responses: *file
    delete:
      summary: Delete a segment
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: retention, in: query, schema: {type: string}}
      responses: *json
  /segments/{table}/{segment}/metadata:
    parameters:
      - $ref: "#/components/parameters/table"
      - $ref: "#/components/parameters/segment"
    get:
      summary: Describe a segment
      tags: [controller]
      x-needs: describe
      responses: *json
  /segments:
    post:
      summary: Upload a segment
      tags: [controller]
      x-needs: write
      parameters:
        - {name: tableName, in: query, required: true, schema: {type: string}}
        - {name: tableType, in: query, schema: {type: string}}
        - {name: allowRefresh, in: query, schema: {type: boolean}}
        - {name: load, in: query, schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses: *json
  /v2/segments:
    post:
      summary: Upload a segment
      tags: [controller]
      x-needs: write
      parameters:
        - {name: tableName, in: query, required: true, schema: {type: string}}
        - {name: tableType, in: query, schema: {type: string}}
        - {name: allowRefresh, in: query, schema: {type: boolean}}
        - {name: load, in: query, schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses: *json
  /segments/{table}/commitLoad:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Add the staged segments of a load, all or none
      tags: [controller]
      x-needs: write
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
  /ingestFromFile:
    post:
      summary: Add a data file's rows to an offline table
      tags: [controller]
      x-needs: write
      parameters:
        - {name: tableNameWithType, in: query, required: true, schema: {type: string}}
        - {name: batchConfigMapStr, in: query, required: true, schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses: *json
  /ingestFromURI:
    post:
      summary: Add the rows of a file that the node reads
      tags: [controller]
      x-needs: write
      parameters:
        - {name: tableNameWithType, in: query, required: true, schema: {type: string}}
        - {name: batchConfigMapStr, in: query, required: true, schema: {type: string}}
        - {name: sourceURIStr, in: query, required: true, schema: {type: string}}
      responses: *json
  /tables/{table}/sources:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: List the files that were loaded
      tags: [controller]
      x-needs: describe
      responses: *json
    delete:
      summary: Forget the files that were merged or have expired
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: uri, in: query, schema: {type: string}}
      responses: *json
  /segments/{table}/reload:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Bring the segments' indexes in line with the config
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /segments/{table}/{segment}/reload:
    parameters:
      - $ref: "#/components/parameters/table"
      - $ref: "#/components/parameters/segment"
    post:
      summary: Reload one segment
      tags: [controller]
      x-needs: manage
      responses: *json
  /segments/segmentReloadStatus/{job}:
    parameters:
      - $ref: "#/components/parameters/job"
    get:
      summary: Follow a reload
      tags: [controller]
      x-needs: describe
      responses: *json
  /segments/{table}/startReplaceSegments:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Begin to swap one set of segments for another
      tags: [controller]
      x-needs: write
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: forceCleanup, in: query, schema: {type: boolean}}
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
  /segments/{table}/endReplaceSegments:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Complete a swap
      tags: [controller]
      x-needs: write
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: segmentLineageEntryId, in: query, required: true, schema: {type: string}}
      responses: *json
  /segments/{table}/revertReplaceSegments:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Undo a swap
      tags: [controller]
      x-needs: write
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: segmentLineageEntryId, in: query, required: true, schema: {type: string}}
        - {name: forceRevert, in: query, schema: {type: boolean}}
      responses: *json
  /segments/{table}/lineage:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: List the swaps
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /periodictask/names:
    get:
      summary: List the periodic tasks
      tags: [controller]
      x-needs: monitor
      responses: *json
  /periodictask/run:
    get:
      summary: Run a periodic task now
      tags: [controller]
      x-needs: admin
      parameters:
        - {name: taskname, in: query, required: true, schema: {type: string}}
        - {name: tableName, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /deleted/segments/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: List the deleted segments that can be brought back
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /deleted/segments/{table}/restore:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Bring deleted segments back
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: segments, in: query, schema: {type: array, items: {type: string}}}
      responses: *json
  /deleted/tables:
    get:
      summary: List the deleted tables that can be brought back
      tags: [controller]
      x-needs: monitor
      responses: *json
  /deleted/tables/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    delete:
      summary: Erase a deleted table for good
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: id, in: query, schema: {type: string}}
      responses: *json
  /deleted/tables/{table}/restore:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Bring a deleted table back
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: id, in: query, schema: {type: string}}
      responses: *json
  /backups:
    get:
      summary: List the backups of the metadata
      tags: [controller]
      x-needs: monitor
      responses: *json
    post:
      summary: Back the metadata up now
      tags: [controller]
      x-needs: admin
      responses: *json
  /ingest/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Append JSON lines to a local stream
      tags: [controller, broker]
      x-needs: write
      requestBody: {$ref: "#/components/requestBodies/Lines"}
      responses: *json
  /tables/{table}/forceCommit:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Seal the consuming segments now
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: partitions, in: query, schema: {type: string}}
        - {name: segments, in: query, schema: {type: string}}
      responses: *json
  /tables/forceCommitStatus/{job}:
    parameters:
      - $ref: "#/components/parameters/job"
    get:
      summary: Follow a forced commit
      tags: [controller]
      x-needs: describe
      responses: *json
  /tables/{table}/pauseConsumption:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Stop reading the stream
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: comment, in: query, schema: {type: string}}
      responses: *json
  /tables/{table}/resumeConsumption:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Read the stream again
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: comment, in: query, schema: {type: string}}
        - {name: consumeFrom, in: query, schema: {type: string}}
      responses: *json
  /tables/{table}/pauseStatus:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Tell whether the stream is paused
      tags: [controller]
      x-needs: describe
      responses: *json
  /tables/{table}/consumingSegmentsInfo:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Give each consumer's offset, lag and rejections
      tags: [controller]
      x-needs: describe
      responses: *json
  /tables/{table}/status:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Tell whether ingestion is healthy
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /debug/tables/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: List the replicas that have a problem
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: verbosity, in: query, schema: {type: integer}}
      responses: *json
  /tables/{table}/rejectedRows:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: List the rejected messages, newest first
      tags: [controller]
      x-needs: read
      parameters:
        - {name: limit, in: query, schema: {type: integer}}
        - {name: topic, in: query, schema: {type: string}}
        - {name: partition, in: query, schema: {type: integer}}
      responses: *json
  /tables/{table}/timeBoundary:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Pin a hybrid table's time boundary
      tags: [controller]
      x-needs: manage
      responses: *json
    delete:
      summary: Let the boundary follow the offline segments
      tags: [controller]
      x-needs: manage
      responses: *json
  /tables/livebrokers:
    get:
      summary: List each table's brokers
      tags: [controller]
      x-needs: login
      parameters:
        - {name: state, in: query, schema: {type: string}}
      responses: *json
  /v2/brokers/tables:
    get:
      summary: List each table's brokers
      tags: [controller]
      x-needs: login
      parameters:
        - {name: state, in: query, schema: {type: string}}
      responses: *json
  /v2/brokers/tables/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: List a table's brokers
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: state, in: query, schema: {type: string}}
      responses: *json
  /v2/brokers/tenants:
    get:
      summary: List each tenant's brokers
      tags: [controller]
      x-needs: login
      parameters:
        - {name: state, in: query, schema: {type: string}}
      responses: *json
  /v2/brokers/tenants/{tenant}:
    parameters:
      - $ref: "#/components/parameters/tenant"
    get:
      summary: List a tenant's brokers
      tags: [controller]
      x-needs: login
      parameters:
        - {name: state, in: query, schema: {type: string}}
      responses: *json
  /brokers/tables:
    get:
      summary: List the ids of each table's brokers
      tags: [controller]
      x-needs: login
      parameters:
        - {name: state, in: query, schema: {type: string}}
      responses: *json
  /brokers/tables/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: List the ids of a table's brokers
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: state, in: query, schema: {type: string}}
      responses: *json
  /brokers/tenants:
    get:
      summary: List the ids of each tenant's brokers
      tags: [controller]
      x-needs: login
      parameters:
        - {name: state, in: query, schema: {type: string}}
      responses: *json
  /brokers/tenants/{tenant}:
    parameters:
      - $ref: "#/components/parameters/tenant"
    get:
      summary: List the ids of a tenant's brokers
      tags: [controller]
      x-needs: login
      parameters:
        - {name: state, in: query, schema: {type: string}}
      responses: *json
  /sql:
    get:
      summary: Relay a query to a broker
      tags: [controller]
      x-needs: login
      parameters:
        - {name: sql, in: query, required: true, schema: {type: string}}
        - {name: queryOptions, in: query, schema: {type: string}}
      responses: *answer
    post:
      summary: Relay a statement to a broker
      tags: [controller]
      x-needs: login
      requestBody: {$ref: "#/components/requestBodies/Query"}
      responses: *answer
  /queries:
    get:
      summary: List the running queries
      tags: [controller, broker]
      x-needs: login
      responses: *json
  /query/{broker}/{id}:
    parameters:
      - $ref: "#/components/parameters/broker"
      - $ref: "#/components/parameters/id"
    delete:
      summary: Cancel a query
      tags: [controller]
      x-needs: login
      responses: *text
  /clientQuery/{broker}/{id}:
    parameters:
      - $ref: "#/components/parameters/broker"
      - $ref: "#/components/parameters/id"
    delete:
      summary: Cancel one broker's queries by their clientQueryId
      tags: [controller]
      x-needs: login
      responses: *text
  /clientQuery/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    delete:
      summary: Cancel queries by their clientQueryId
      tags: [controller]
      x-needs: login
      responses: *text
  /tables/{table}/rebalance:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      summary: Move a table's replicas to where they belong
      tags: [controller]
      x-needs: admin
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: dryRun, in: query, schema: {type: boolean}}
        - {name: downtime, in: query, schema: {type: boolean}}
        - {name: includeConsuming, in: query, schema: {type: boolean}}
        - {name: reassignInstances, in: query, schema: {type: boolean}}
        - {name: lowDiskMode, in: query, schema: {type: boolean}}
        - {name: diskUtilizationThreshold, in: query, schema: {type: string}}
        - {name: minAvailableReplicas, in: query, schema: {type: integer}}
      responses: *json
    delete:
      summary: Cancel a rebalance
      tags: [controller]
      x-needs: admin
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /rebalanceStatus/{job}:
    parameters:
      - $ref: "#/components/parameters/job"
    get:
      summary: Follow a rebalance
      tags: [controller]
      x-needs: monitor
      responses: *json
  /tables/{table}/instancePartitions:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Give the servers that were chosen for a table
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /instances:
    get:
      summary: List the nodes
      tags: [controller]
      x-needs: monitor
      responses: *json
  /liveinstances:
    get:
      summary: List the nodes that are running
      tags: [controller]
      x-needs: monitor
      responses: *json
  /instances/{instance}:
    parameters:
      - $ref: "#/components/parameters/instance"
    get:
      summary: Describe a node
      tags: [controller]
      x-needs: monitor
      responses: *json
    put:
      summary: Set a node's tags and pools
      tags: [controller]
      x-needs: admin
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
    delete:
      summary: Drop a node that has stopped
      tags: [controller]
      x-needs: admin
      responses: *json
  /instances/{instance}/updateTags:
    parameters:
      - $ref: "#/components/parameters/instance"
    put:
      summary: Set a node's tags
      tags: [controller]
      x-needs: admin
      parameters:
        - {name: tags, in: query, required: true, schema: {type: string}}
      responses: *json
  /instances/{instance}/state:
    parameters:
      - $ref: "#/components/parameters/instance"
    put:
      summary: Enable, disable or drain a node
      tags: [controller]
      x-needs: admin
      parameters:
        - {name: state, in: query, schema: {type: string}}
      responses: *json
    post:
      summary: Enable, disable or drain a node
      tags: [controller]
      x-needs: admin
      parameters:
        - {name: state, in: query, schema: {type: string}}
      responses: *json
  /tenants:
    get:
      summary: List the tenants
      tags: [controller]
      x-needs: monitor
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
    post:
      summary: Tag nodes for a tenant
      tags: [controller]
      x-needs: admin
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
    put:
      summary: Tag nodes for a tenant
      tags: [controller]
      x-needs: admin
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
  /tenants/{tenant}:
    parameters:
      - $ref: "#/components/parameters/tenant"
    get:
      summary: List a tenant's nodes
      tags: [controller]
      x-needs: monitor
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
    delete:
      summary: Take a tenant's tags away
      tags: [controller]
      x-needs: admin
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /tenants/{tenant}/metadata:
    parameters:
      - $ref: "#/components/parameters/tenant"
    get:
      summary: List a tenant's nodes
      tags: [controller]
      x-needs: monitor
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /tenants/{tenant}/tables:
    parameters:
      - $ref: "#/components/parameters/tenant"
    get:
      summary: List a tenant's tables
      tags: [controller]
      x-needs: monitor
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /databases:
    get:
      summary: List the databases
      tags: [controller]
      x-needs: login
      responses: *json
  /tables/{table}/size:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Give the bytes of the sealed segments
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: verbose, in: query, schema: {type: boolean}}
      responses: *json
  /tables/{table}/metadata:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Give rows, bytes, and figures for each column
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
        - {name: columns, in: query, schema: {type: array, items: {type: string}}}
      responses: *json
  /tables/{table}/idealstate:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Tell which server should have each segment
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: tableType, in: query, schema: {type: string}}
      responses: *json
  /tables/{table}/externalview:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Tell which server has each segment
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: tableType, in: query, schema: {type: string}}
      responses: *json
  /tables/{table}/segmentsStatus:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Tell whether each segment is good
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: type, in: query, schema: {type: string}}
      responses: *json
  /tasks/schedule:
    post:
      summary: Plan the configured tasks now
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: taskType, in: query, schema: {type: string}}
        - {name: tableName, in: query, schema: {type: string}}
      responses: *json
  /tasks/execute:
    post:
      summary: Run a task with settings of its own
      tags: [controller]
      x-needs: write
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
  /tasks/tasktypes:
    get:
      summary: List the types of task
      tags: [controller]
      x-needs: login
      responses: *json
  /tasks/{type}/tasks:
    parameters:
      - $ref: "#/components/parameters/type"
    get:
      summary: List the tasks of a type
      tags: [controller]
      x-needs: monitor
      responses: *json
  /tasks/{type}/taskstates:
    parameters:
      - $ref: "#/components/parameters/type"
    get:
      summary: Give the state of each task of a type
      tags: [controller]
      x-needs: monitor
      responses: *json
  /tasks/{type}/taskcounts:
    parameters:
      - $ref: "#/components/parameters/type"
    get:
      summary: Count the subtasks of each task of a type
      tags: [controller]
      x-needs: monitor
      responses: *json
  /tasks/{type}/debug:
    parameters:
      - $ref: "#/components/parameters/type"
    get:
      summary: Describe each task of a type
      tags: [controller]
      x-needs: monitor
      parameters:
        - {name: verbosity, in: query, schema: {type: integer}}
      responses: *json
  /tasks/{type}/{table}/state:
    parameters:
      - $ref: "#/components/parameters/type"
      - $ref: "#/components/parameters/table"
    get:
      summary: Give the states of a table's tasks
      tags: [controller]
      x-needs: describe
      responses: *json
  /tasks/{type}/{table}/debug:
    parameters:
      - $ref: "#/components/parameters/type"
      - $ref: "#/components/parameters/table"
    get:
      summary: Describe a table's tasks
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: verbosity, in: query, schema: {type: integer}}
      responses: *json
  /tasks/task/{task}/state:
    parameters:
      - $ref: "#/components/parameters/task"
    get:
      summary: Give a task's state
      tags: [controller]
      x-needs: describe
      responses: *json
  /tasks/task/{task}/debug:
    parameters:
      - $ref: "#/components/parameters/task"
    get:
      summary: Describe a task
      tags: [controller]
      x-needs: describe
      parameters:
        - {name: verbosity, in: query, schema: {type: integer}}
      responses: *json
  /tasks/task/{task}/config:
    parameters:
      - $ref: "#/components/parameters/task"
    get:
      summary: List the settings of a task's subtasks
      tags: [controller]
      x-needs: describe
      responses: *json
  /tasks/subtask/{task}/state:
    parameters:
      - $ref: "#/components/parameters/task"
    get:
      summary: Give the state of each subtask
      tags: [controller]
      x-needs: describe
      responses: *json
  /tasks/subtask/{task}/config:
    parameters:
      - $ref: "#/components/parameters/task"
    get:
      summary: Give the settings of each subtask
      tags: [controller]
      x-needs: describe
      responses: *json
  /tasks/generator/{table}/{type}/debug:
    parameters:
      - $ref: "#/components/parameters/table"
      - $ref: "#/components/parameters/type"
    get:
      summary: Tell when a task was planned last, and will be next
      tags: [controller]
      x-needs: describe
      responses: *json
  /tasks/task/{task}:
    parameters:
      - $ref: "#/components/parameters/task"
    delete:
      summary: Cancel and delete a task
      tags: [controller]
      x-needs: write
      responses: *json
  /tasks/{type}:
    parameters:
      - $ref: "#/components/parameters/type"
    delete:
      summary: Cancel and delete the tasks of a type
      tags: [controller]
      x-needs: admin
      responses: *json
  /tasks/{type}/cleanup:
    parameters:
      - $ref: "#/components/parameters/type"
    put:
      summary: Delete the finished tasks of a type
      tags: [controller]
      x-needs: admin
      responses: *json
  /advice:
    get:
      summary: List what the advisor proposes, and what it has added by itself
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: tableName, in: query, schema: {type: string}}
      responses: *json
  /views:
    get:
      summary: List the views
      tags: [controller]
      x-needs: login
      responses: *json
  /views/{view}:
    parameters:
      - $ref: "#/components/parameters/view"
    get:
      summary: Get a view's definition
      tags: [controller]
      x-needs: describe
      responses: *json
  /logicalTables:
    get:
      summary: List the logical tables
      tags: [controller]
      x-needs: login
      responses: *json
    post:
      summary: Add a logical table
      tags: [controller]
      x-needs: manage
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
  /logicalTables/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Get a logical table's config
      tags: [controller]
      x-needs: describe
      responses: *json
    put:
      summary: Replace a logical table's config
      tags: [controller]
      x-needs: manage
      requestBody: {$ref: "#/components/requestBodies/Document"}
      responses: *json
    delete:
      summary: Delete a logical table
      tags: [controller]
      x-needs: manage
      responses: *json
  /infer/file:
    post:
      summary: Propose a schema and table config for a data file
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: tableName, in: query, schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses: *json
  /infer/topic:
    post:
      summary: Propose a schema and table config for a Kafka topic of JSON
      tags: [controller]
      x-needs: manage
      parameters:
        - {name: brokerList, in: query, required: true, schema: {type: string}}
        - {name: topic, in: query, required: true, schema: {type: string}}
        - {name: tableName, in: query, schema: {type: string}}
      responses: *json
  /health:
    get:
      summary: Tell whether the node is ready
      tags: [controller, broker, server, minion]
      x-needs: nothing
      security: []
      responses: *text
  /health/readiness:
    get:
      summary: Tell whether the node is ready
      tags: [controller, broker, server, minion]
      x-needs: nothing
      security: []
      responses: *text
  /health/liveness:
    get:
      summary: Tell that the process answers
      tags: [controller, broker, server, minion]
      x-needs: nothing
      security: []
      responses: *text
  /metrics:
    get:
      summary: Give metrics in Prometheus's format
      tags: [controller, broker, server, minion]
      x-needs: monitor
      responses: *text
  /whoami:
    get:
      summary: Tell who the caller is
      tags: [controller, broker, server, minion]
      x-needs: login
      responses: *json
  /openapi.yaml:
    get:
      summary: Give this document
      tags: [controller, broker, server, minion]
      x-needs: nothing
      security: []
      responses: *file
  /:
    get:
      summary: Give the console
      tags: [controller]
      x-needs: nothing
      security: []
      responses: *file
  /console.js:
    get:
      summary: Give the console's script
      tags: [controller]
      x-needs: nothing
      security: []
      responses: *file
  /console.css:
    get:
      summary: Give the console's styles
      tags: [controller]
      x-needs: nothing
      security: []
      responses: *file
  /routes:
    get:
      summary: List this port's routes, and what each needs
      tags: [controller, broker, server, minion]
      x-needs: login
      responses: *json
  /query/sql:
    get:
      summary: Run a query, single-stage by default
      tags: [broker]
      x-needs: login
      parameters:
        - {name: sql, in: query, required: true, schema: {type: string}}
        - {name: queryOptions, in: query, schema: {type: string}}
        - {name: getCursor, in: query, schema: {type: boolean}}
        - {name: numRows, in: query, schema: {type: integer}}
      responses: *answer
    post:
      summary: Run a statement, single-stage by default
      tags: [broker]
      x-needs: login
      parameters:
        - {name: getCursor, in: query, schema: {type: boolean}}
        - {name: numRows, in: query, schema: {type: integer}}
      requestBody: {$ref: "#/components/requestBodies/Query"}
      responses: *answer
  /query:
    get:
      summary: Run a query, multi-stage by default
      tags: [broker]
      x-needs: login
      parameters:
        - {name: sql, in: query, required: true, schema: {type: string}}
        - {name: queryOptions, in: query, schema: {type: string}}
        - {name: getCursor, in: query, schema: {type: boolean}}
        - {name: numRows, in: query, schema: {type: integer}}
      responses: *answer
    post:
      summary: Run a statement, multi-stage by default
      tags: [broker]
      x-needs: login
      parameters:
        - {name: getCursor, in: query, schema: {type: boolean}}
        - {name: numRows, in: query, schema: {type: integer}}
      requestBody: {$ref: "#/components/requestBodies/Query"}
      responses: *answer
  /query/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    delete:
      summary: Cancel a query
      tags: [broker]
      x-needs: login
      parameters:
        - {name: client, in: query, schema: {type: boolean}}
      responses: *text
  /responseStore:
    get:
      summary: List the stored results
      tags: [broker]
      x-needs: login
      responses: *json
  /responseStore/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      summary: Describe a stored result
      tags: [broker]
      x-needs: login
      responses: *answer
    delete:
      summary: Free a stored result
      tags: [broker]
      x-needs: login
      responses: *text
  /responseStore/{id}/results:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      summary: Read a page of a stored result
      tags: [broker]
      x-needs: login
      parameters:
        - {name: offset, in: query, schema: {type: integer}}
        - {name: numRows, in: query, schema: {type: integer}}
      responses: *answer
  /debug/workload:
    get:
      summary: Tell what queries take of this node
      tags: [broker, server]
      x-needs: monitor
      responses: *json
  /debug/routingTable/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Tell which segments each server would be asked for
      tags: [broker]
      x-needs: monitor
      responses: *json
  /debug/routingStats:
    get:
      summary: Give the time spent on routing, and each server's load
      tags: [broker]
      x-needs: monitor
      responses: *json
  /debug/timeBoundary/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      summary: Give a hybrid table's time boundary, and the rows that it hides
      tags: [broker]
      x-needs: monitor
      responses: *json
