openapi: 3.0.3
info:
  title: Blockwire
  version: "1"
  description: >
    Volumes on demand. Sizes are in bytes. Every change can be repeated, and runs as a job. It is answered with 200
    when the job is done, with an error when it has failed, and with 202 when it is still running after `wait` seconds.
    Later releases may add fields, routes, operations and error codes.
  license:
    name: Apache-2.0
servers:
  - url: https://localhost:9421
security:
  - token: []
paths:
  /v1/openapi.json:
    get:
      operationId: getDocument
      summary: This document
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/storages:
    get:
      operationId: listStorages
      summary: List the storages
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/StorageList"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes:
    get:
      operationId: listVolumes
      summary: List the volumes
      description: >
        An admin token also sees the volumes of the configuration.
      parameters:
        - $ref: "#/components/parameters/storage"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/VolumeList"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{volume}:
    get:
      operationId: getVolume
      summary: Show a volume
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/reportHidden"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: createVolume
      summary: Create a volume or a clone
      description: >
        If the volume exists as requested, nothing changes. If it exists with other settings, the error is name_taken.
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CreateRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "202": {$ref: "#/components/responses/Running"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteVolume
      summary: Delete a volume and its snapshots
      description: >
        If there is no such volume, nothing changes.
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/force"
        - $ref: "#/components/parameters/keepSnapshots"
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "202": {$ref: "#/components/responses/Running"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{volume}/resize:
    post:
      operationId: resizeVolume
      summary: Grow a volume
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ResizeRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "202": {$ref: "#/components/responses/Running"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{volume}/limit:
    post:
      operationId: limitVolume
      summary: Set a volume's rate limits
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/LimitRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "202": {$ref: "#/components/responses/Running"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{volume}/allow:
    post:
      operationId: allowHost
      summary: Admit a host
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/AllowRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "202": {$ref: "#/components/responses/Running"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{volume}/deny:
    post:
      operationId: denyHost
      summary: Stop admitting a host
      description: >
        The job is done when the writes of all hosts that the volume no longer admits have ended on every gateway. It
        waits for that even if the volume did not admit this host.
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DenyRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "202": {$ref: "#/components/responses/Running"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{volume}/move:
    post:
      operationId: moveVolume
      summary: Move a volume and its snapshots to another storage
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/MoveRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "202": {$ref: "#/components/responses/Running"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/snapshots:
    get:
      operationId: listSnapshots
      summary: List the snapshots, by volume and then oldest first
      description: >
        A page has all snapshots of each volume that it reaches, so it may exceed the limit.
      parameters:
        - $ref: "#/components/parameters/ofVolume"
        - $ref: "#/components/parameters/named"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/SnapshotList"}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createSnapshots
      summary: Take snapshots of one or more volumes at one moment
      parameters:
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SnapshotRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "202": {$ref: "#/components/responses/Running"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{volume}/snapshots/{snapshot}:
    get:
      operationId: getSnapshot
      summary: Show a snapshot
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/snapshot"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Snapshot"}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteSnapshot
      summary: Delete a snapshot
      description: >
        If there is no such snapshot, nothing changes.
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/snapshot"
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "202": {$ref: "#/components/responses/Running"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{volume}/snapshots/{snapshot}/rollback:
    post:
      operationId: rollBack
      summary: Give the volume the data of a snapshot
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/snapshot"
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RollbackRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "202": {$ref: "#/components/responses/Running"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{volume}/snapshots/{snapshot}/changes:
    get:
      operationId: getChanges
      summary: List the extents in which a snapshot differs from another
      description: >
        Without `since`, it lists the snapshot's allocated extents. All other bytes are zero.
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/snapshot"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/uuid"
        - $ref: "#/components/parameters/sinceUuid"
        - $ref: "#/components/parameters/offset"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Changes"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{volume}/snapshots/{snapshot}/data:
    post:
      operationId: readData
      summary: Read a snapshot's data
      description: >
        A read-only token may not.
      parameters:
        - $ref: "#/components/parameters/volume"
        - $ref: "#/components/parameters/snapshot"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DataRequest"}}}
      responses:
        "200":
          description: The extents' bytes, one extent after the other.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/jobs:
    get:
      operationId: listJobs
      summary: List the token's running and recent jobs
      description: >
        An admin token sees all jobs. The list leaves out the volume and snapshots of each job.
      parameters:
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/JobList"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/jobs/{job}:
    get:
      operationId: getJob
      summary: Show a job
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/waitForEnd"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/jobs/{job}/cancel:
    post:
      operationId: cancelJob
      summary: Cancel a job
      description: >
        The job undoes its work, and fails with the code cancelled. A job that has made its change is not affected.
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/exports:
    get:
      operationId: listExports
      summary: List the configuration's exports, for an admin token
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/ExportList"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/hosts:
    get:
      operationId: listHostTables
      summary: List the configuration's host tables, for an admin token
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/HostTableList"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/reload:
    post:
      operationId: reload
      summary: Reread the configuration, for an admin token
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ReloadRequest"}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: "#/components/schemas/Reload"}}}
        default: {$ref: "#/components/responses/Failure"}
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: A token of the configuration. The daemon's own socket needs none.
  parameters:
    volume:
      name: volume
      in: path
      required: true
      description: A managed volume's name, or EXPORT/NUMBER with its slash encoded as %2F.
      schema: {type: string}
    snapshot:
      name: snapshot
      in: path
      required: true
      description: The snapshot's name, without its volume's.
      schema: {type: string}
    job:
      name: job
      in: path
      required: true
      description: The job's id.
      schema: {type: string, format: uuid}
    wait:
      name: wait
      in: query
      description: The most seconds to wait for the job to end.
      schema: {type: integer, minimum: 0, maximum: 60, default: 20}
    waitForEnd:
      name: wait
      in: query
      description: The most seconds to wait for the job to end.
      schema: {type: integer, minimum: 0, maximum: 60, default: 0}
    force:
      name: force
      in: query
      description: Delete the volume even if it admits hosts. It also deletes the snapshots that an earlier deletion has kept.
      schema: {type: boolean, default: false}
    reportHidden:
      name: report_hidden
      in: query
      description: Fail with not_permitted, and not with not_found, if the volume is in a storage that the token may not see.
      schema: {type: boolean, default: false}
    keepSnapshots:
      name: keep_snapshots
      in: query
      description: Keep the volume's snapshots. The volume's name stays taken until the last of them is deleted.
      schema: {type: boolean, default: false}
    named:
      name: name
      in: query
      description: Only the snapshots of this name.
      schema: {type: string}
    storage:
      name: storage
      in: query
      description: Only the volumes of this storage.
      schema: {type: string}
    ofVolume:
      name: volume
      in: query
      description: Only the snapshots of this volume.
      schema: {type: string}
    after:
      name: after
      in: query
      description: The `next` of the previous page.
      schema: {type: string}
    limit:
      name: limit
      in: query
      description: The most items in the page.
      schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}
    since:
      name: since
      in: query
      description: The name of another snapshot of the same volume.
      schema: {type: string}
    uuid:
      name: uuid
      in: query
      description: The UUID that the snapshot must have.
      schema: {type: string, format: uuid}
    sinceUuid:
      name: since_uuid
      in: query
      description: The UUID that the other snapshot must have.
      schema: {type: string, format: uuid}
    offset:
      name: offset
      in: query
      description: The `next_offset` of the previous page.
      schema: {type: integer, format: int64, minimum: 0, default: 0}
  responses:
    Done:
      description: The job is done.
      content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
    Running:
      description: The job is still running. Follow it at /v1/jobs/{job}.
      content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
    Failure:
      description: The request or its job has failed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
  schemas:
    Failure:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Error"}
    Error:
      type: object
      required: [code, message]
      properties:
        code:
          type: string
          description: >
            One of bad_request, unauthenticated, no_such_route, invalid, not_found, in_use, not_permitted, needs_force,
            store_changed, name_taken, busy, no_space, cancelled, too_many_requests, exhausted, unavailable, bad_state
            and system. A code never changes its meaning.
        message: {type: string, description: "One line for a person. Its wording may change."}
    Storage:
      type: object
      required: [name, kind, source, state, problem, size_bytes, allocated_bytes, free_bytes, provisioned_bytes,
        overcommit]
      properties:
        name: {type: string}
        kind: {type: string, enum: [folder, ceph]}
        source: {type: string}
        state: {type: string, enum: [online, offline]}
        problem: {type: string, nullable: true}
        size_bytes:
          type: integer
          format: int64
          nullable: true
          description: The sum of the next two. All three are null if the storage cannot tell.
        allocated_bytes:
          type: integer
          format: int64
          nullable: true
          description: What is in use in the file system or pool, by anyone.
        free_bytes: {type: integer, format: int64, nullable: true}
        provisioned_bytes: {type: integer, format: int64, description: "The sum of its volumes' sizes."}
        overcommit:
          type: number
          format: double
          nullable: true
          description: The most that provisioned_bytes may be, as a multiple of size_bytes.
    StorageList:
      type: object
      required: [storages]
      properties:
        storages: {type: array, items: {$ref: "#/components/schemas/Storage"}}
    Volume:
      type: object
      required: [name, managed, storage, state, problem, operation, size_bytes, block_size, allocated_bytes, free_bytes,
        source, from, created, limits, any_host, hosts, identifiers, paths]
      properties:
        name: {type: string}
        managed: {type: boolean, description: "False for a volume of the configuration."}
        storage: {type: string, nullable: true}
        state: {type: string, enum: [online, offline]}
        problem: {type: string, nullable: true}
        operation:
          type: string
          nullable: true
          description: The operation that is running on its images, on any gateway.
        size_bytes: {type: integer, format: int64}
        block_size: {type: integer}
        allocated_bytes:
          type: integer
          format: int64
          nullable: true
          description: What it takes in its storage, including blocks that it shares. Null if unknown.
        free_bytes: {type: integer, format: int64, nullable: true, description: "What it has not allocated yet."}
        source: {type: string, description: "Its file, device or RBD image."}
        from: {type: string, nullable: true, description: "The volume or snapshot that it was cloned from."}
        created: {type: string, format: date-time, nullable: true}
        limits: {$ref: "#/components/schemas/Limits"}
        any_host: {type: boolean}
        hosts: {type: array, items: {$ref: "#/components/schemas/Grant"}}
        identifiers: {$ref: "#/components/schemas/Identifiers"}
        paths: {type: array, items: {$ref: "#/components/schemas/VolumePath"}}
    VolumeList:
      type: object
      required: [volumes, next]
      properties:
        volumes: {type: array, items: {$ref: "#/components/schemas/Volume"}}
        next: {type: string, nullable: true, description: "The `after` of the next page. Null on the last page."}
    Limits:
      type: object
      required: [iops, bandwidth]
      properties:
        iops: {type: integer, format: int64, description: "Commands per second, or 0 for no limit."}
        bandwidth: {type: integer, format: int64, description: "Bytes per second, or 0 for no limit."}
    Grant:
      type: object
      required: [host, table, read_only, needs_secret, tls_keys, allow_plain_text, addresses, problem]
      properties:
        host: {type: string, description: "An NQN, an IQN or an SRP port id."}
        table: {type: string, nullable: true, description: "The host table by which it was allowed."}
        read_only: {type: boolean}
        needs_secret: {type: boolean}
        tls_keys: {type: array, items: {type: string}, description: "The fingerprints of its TLS keys."}
        allow_plain_text: {type: array, items: {type: string}, description: "Where it needs no TLS."}
        addresses: {type: array, items: {type: string}, description: "The networks that it is held to. Empty for all."}
        problem: {type: string, nullable: true}
    Identifiers:
      type: object
      required: [nqn, nsid, uuid, nguid, eui64, nvme_model, nvme_serial, nvme_device, iqn, lun, naa, scsi_serial,
        scsi_device]
      properties:
        nqn: {type: string}
        nsid: {type: integer}
        uuid: {type: string, format: uuid, nullable: true}
        nguid: {type: string, nullable: true}
        eui64: {type: string, nullable: true}
        nvme_model: {type: string}
        nvme_serial: {type: string, nullable: true}
        nvme_device: {type: string, nullable: true, description: "The disk's link on a Linux NVMe host."}
        iqn: {type: string}
        srp_ioc_guid: {type: string, description: "The ioc_guid that an SRP host logs in to."}
        lun: {type: integer}
        naa: {type: string, nullable: true}
        scsi_serial: {type: string, nullable: true}
        scsi_device: {type: string, nullable: true, description: "The disk's link on a Linux SCSI host."}
    VolumePath:
      type: object
      required: [address, command, tls_command]
      properties:
        address: {type: string, description: "A listener of this target, such as nvme+tcp://192.0.2.1:4420."}
        command: {type: string, description: "The command with which a Linux host attaches the volume there."}
        tls_command: {type: string, nullable: true, description: "The one for a host with a TLS key. Null but for NVMe/TCP."}
    Snapshot:
      type: object
      required: [volume, name, uuid, storage, size_bytes, block_size, created]
      properties:
        volume: {type: string}
        name: {type: string}
        uuid: {type: string, format: uuid, description: "No other snapshot ever has it."}
        storage: {type: string}
        size_bytes: {type: integer, format: int64}
        block_size: {type: integer}
        created: {type: string, format: date-time}
    SnapshotList:
      type: object
      required: [snapshots, next]
      properties:
        snapshots: {type: array, items: {$ref: "#/components/schemas/Snapshot"}}
        next: {type: string, nullable: true}
    Changes:
      type: object
      required: [uuid, since_uuid, extents, next_offset]
      properties:
        uuid: {type: string, format: uuid}
        since_uuid: {type: string, format: uuid, nullable: true}
        extents: {type: array, items: {$ref: "#/components/schemas/ChangedExtent"}, description: "In ascending order."}
        next_offset:
          type: integer
          format: int64
          nullable: true
          description: The `offset` of the next page. Null on the last page.
    ChangedExtent:
      type: object
      required: [offset, length, zeroes]
      properties:
        offset: {type: integer, format: int64}
        length: {type: integer, format: int64}
        zeroes: {type: boolean, description: "True if the extent is known to be all zeroes."}
    Job:
      type: object
      description: Only a failed job has an error. Outside a list, a done job has the volume that it has left, if any.
      required: [id, operation, description, token, started, state, done_bytes, total_bytes, changed, snapshots]
      properties:
        id: {type: string, format: uuid}
        operation:
          type: string
          description: >
            One of create, resize, limit, allow, deny, move, delete, snapshot, delete_snapshot and rollback.
        description: {type: string}
        token: {type: string, description: "The name of the token that started it."}
        started: {type: string, format: date-time}
        state: {type: string, enum: [running, done, failed]}
        done_bytes: {type: integer, format: int64}
        total_bytes:
          type: integer
          format: int64
          description: All that it copies, including holes. It is 0 if nothing is copied.
        changed: {type: boolean, description: "Whether it is done, and all was not already as requested."}
        error: {$ref: "#/components/schemas/Error"}
        volume: {$ref: "#/components/schemas/Volume"}
        snapshots: {type: array, items: {$ref: "#/components/schemas/Snapshot"}}
    JobList:
      type: object
      required: [jobs]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
    Export:
      type: object
      required: [name, nqn, iqn, any_host, hosts, volumes]
      properties:
        name: {type: string}
        nqn: {type: string}
        iqn: {type: string}
        srp_ioc_guid: {type: string, description: "The ioc_guid that an SRP host logs in to."}
        any_host: {type: boolean}
        hosts: {type: array, items: {$ref: "#/components/schemas/Grant"}}
        volumes: {type: array, items: {type: string}}
    ExportList:
      type: object
      required: [exports, next]
      properties:
        exports: {type: array, items: {$ref: "#/components/schemas/Export"}}
        next: {type: string, nullable: true}
    HostTable:
      type: object
      required: [name, names, has_secret, tls_keys, allow_plain_text, addresses, limits, queue_depth, connections]
      properties:
        name: {type: string}
        names: {type: array, items: {type: string}, description: "Its NQN, IQN and SRP port ids."}
        has_secret: {type: boolean}
        tls_keys: {type: array, items: {type: string}, description: "The fingerprints of its TLS keys."}
        allow_plain_text: {type: array, items: {type: string}, description: "Where it needs no TLS."}
        addresses: {type: array, items: {type: string}, description: "The networks that it is held to. Empty for all."}
        limits: {$ref: "#/components/schemas/Limits"}
        queue_depth: {type: integer, description: "0 for no limit."}
        connections: {type: integer, description: "0 for no limit."}
    HostTableList:
      type: object
      required: [hosts, next]
      properties:
        hosts: {type: array, items: {$ref: "#/components/schemas/HostTable"}}
        next: {type: string, nullable: true}
    Reload:
      type: object
      required: [dry_run, changes, disconnected, warnings, offline, offline_storages, problems]
      properties:
        dry_run: {type: boolean}
        changes: {type: array, items: {$ref: "#/components/schemas/ReloadChange"}}
        disconnected:
          type: array
          items: {type: string}
          description: The controllers and sessions that the reload ends.
        warnings: {type: array, items: {type: string}}
        offline: {type: array, items: {$ref: "#/components/schemas/OfflineVolume"}}
        offline_storages: {type: array, items: {$ref: "#/components/schemas/Storage"}}
        problems: {type: array, items: {type: string}, description: "What went wrong after the changes were made."}
    ReloadChange:
      type: object
      required: [kind, text, hosts, needs_force]
      properties:
        kind:
          type: string
          description: >
            One of listener_added, listener_removed, listener_moved, listener_state_changed, listener_tls_changed,
            storage_added,
            storage_changed, storage_removed, managed_volume_accepted, api_changed, host_settings_changed, export_added,
            export_removed, export_renamed, iqn_changed, any_host_changed, host_allowed, host_disallowed,
            model_or_serial_changed, host_access_changed, volume_rate_changed, export_listeners_changed, volume_added,
            volume_removed, volume_source_changed, volume_grown, volume_block_size_changed, volume_identifiers_changed,
            volume_made_read_only, volume_made_writable, volume_ceph_settings_changed, volume_offline_settings_changed,
            volume_store_accepted, volume_lost_writes_accepted, volume_store_not_at_path, volume_deleted_file_closed and
            volume_uuid_kept_on_smaller_store.
        text: {type: string}
        hosts: {type: array, items: {type: string}, description: "The attached hosts that it affects."}
        needs_force: {type: boolean}
    OfflineVolume:
      type: object
      required: [volume, problem]
      properties:
        volume: {type: string}
        problem: {type: string}
    CreateRequest:
      type: object
      additionalProperties: false
      properties:
        size_bytes: {type: integer, format: int64, description: "A clone has its source's size by default."}
        storage:
          type: string
          description: By default the source's, the token's only storage, or the one named default.
        block_size: {type: integer, description: "512 or 4096. A clone has its source's."}
        from: {type: string, description: "VOLUME or VOLUME@SNAPSHOT, for a clone."}
        iops: {type: integer, format: int64, description: "Its limit, in commands per second."}
        bandwidth: {type: integer, format: int64, description: "Its limit, in bytes per second."}
    ResizeRequest:
      type: object
      additionalProperties: false
      required: [size_bytes]
      properties:
        size_bytes: {type: integer, format: int64}
    LimitRequest:
      type: object
      additionalProperties: false
      properties:
        iops: {type: integer, format: int64, description: "0 removes the limit. If missing, the limit stays."}
        bandwidth: {type: integer, format: int64, description: "In bytes per second, and otherwise like iops."}
    AllowRequest:
      type: object
      additionalProperties: false
      required: [host]
      properties:
        host: {type: string, description: "An NQN, an IQN, an SRP port id or the name of a host table."}
        read_only: {type: boolean}
        exclusive: {type: boolean, description: "Fail with in_use if the volume admits another host."}
        secret: {type: string, description: "The DH-HMAC-CHAP key or CHAP password that the host must have."}
        target_secret: {type: string, description: "The one with which the target authenticates to the host."}
        tls_keys:
          type: array
          nullable: true
          maxItems: 4
          items: {type: string}
          description: "The NVMeTLSkey-1 keys of which the host must use one. Null keeps its keys, and [] removes them."
        allow_plain_text:
          type: array
          nullable: true
          items: {type: string}
          description: "The transports, such as nvme+rdma, that a host with TLS keys may use without TLS. Null keeps them."
        addresses:
          type: array
          nullable: true
          maxItems: 32
          items: {type: string}
          description: "The networks, such as 192.0.2.0/24, that the host is held to. Null keeps them, and [] allows all."
    DenyRequest:
      type: object
      additionalProperties: false
      required: [host]
      properties:
        host: {type: string}
        forget:
          type: boolean
          description: Drop the secret, TLS keys and addresses that this token has set for the host on this volume.
    MoveRequest:
      type: object
      additionalProperties: false
      required: [to]
      properties:
        to: {type: string, description: "A storage."}
        bandwidth: {type: integer, format: int64, description: "The most bytes to copy in a second."}
    SnapshotRequest:
      type: object
      additionalProperties: false
      required: [snapshots]
      properties:
        snapshots:
          type: array
          items: {$ref: "#/components/schemas/SnapshotName"}
          description: At most 32, each of another volume.
        storage: {type: string, description: "The folder storage for the first snapshot of a configured volume."}
    SnapshotName:
      type: object
      additionalProperties: false
      required: [volume, name]
      properties:
        volume: {type: string}
        name: {type: string}
    RollbackRequest:
      type: object
      additionalProperties: false
      properties:
        force: {type: boolean, description: "Deny all hosts first."}
    DataRequest:
      type: object
      additionalProperties: false
      required: [extents]
      properties:
        uuid: {type: string, format: uuid, description: "The UUID that the snapshot must have."}
        extents:
          type: array
          items: {$ref: "#/components/schemas/Extent"}
          description: At most 4096, of whole blocks and of 256 MiB in all.
    Extent:
      type: object
      additionalProperties: false
      required: [offset, length]
      properties:
        offset: {type: integer, format: int64}
        length: {type: integer, format: int64}
    ReloadRequest:
      type: object
      additionalProperties: false
      properties:
        dry_run: {type: boolean}
        force: {type: boolean}
        accept: {type: array, items: {type: string}, description: "Volumes, as EXPORT/NUMBER."}
