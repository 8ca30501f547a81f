paths:
  /api/v1/ring:
    get:
      operationId: getRing
      summary: The ring as this node sees it (admins only)
      parameters:
        - &owners {name: owners, in: query, description: Also send the owner of every slot., schema: {type: boolean}}
      responses:
        "200":
          description: A node that runs alone is a ring of one.
          content:
            application/json:
              schema:
                type: object
                required: [node, checksum, agreed, members, dead, features]
                properties:
                  node: {type: string, description: The node that answers.}
                  checksum: {type: string, description: Equal on nodes that place every slot alike.}
                  agreed: {type: boolean, description: False while a member reports another checksum.}
                  members: {type: array, items: {$ref: "#/components/schemas/RingMember"}}
                  dead:
                    type: array
                    description: Members that vanished without leaving, for a day or until they return or are forgotten.
                    items: {$ref: "#/components/schemas/RingMember"}
                  features:
                    type: array
                    description: Those that a member has or the store has in use, by name.
                    items: {$ref: "#/components/schemas/RingFeature"}
                  owners: &slots
                    type: array
                    description: For each of the 4,096 slots, an index into members, or -1 if it has no owner.
                    items: {type: integer}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/ring/owner/{code}:
    get:
      operationId: getOwner
      summary: The node that caches a code, whether or not the link exists (admins only)
      parameters:
        - $ref: "#/components/parameters/Code"
      responses:
        "200":
          description: The code's slot and its owner.
          content:
            application/json:
              schema:
                type: object
                required: [code, slot, owner]
                properties:
                  code: {type: string}
                  slot: {type: integer}
                  owner: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/ring/plan:
    post:
      operationId: planResize
      summary: What a resize would do; changes nothing (admins only)
      parameters: [*owners]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                add: {type: array, items: {type: string}}
                remove: {type: array, items: {type: string}}
                weights:
                  type: object
                  description: New weights by name. An added member has 1 unless it is named here.
                  additionalProperties: &weight {type: integer, minimum: 1, maximum: 16}
      responses:
        "200":
          description: The plan.
          content:
            application/json:
              schema:
                type: object
                required: [members, moved_slots, ideal_slots, moved_links, fits]
                properties:
                  members:
                    type: array
                    items:
                      type: object
                      required: [name, before, after, cache_capacity]
                      properties:
                        name: {type: string}
                        before: &share
                          type: object
                          required: [weight, slots, share, cache_bytes]
                          properties:
                            weight: {type: integer, description: 0 where the node is not in the ring.}
                            slots: {type: integer}
                            share: {type: number}
                            cache_bytes: {type: integer}
                        after: *share
                        cache_capacity: {type: integer, description: "For a new node, that of the smallest present one."}
                  moved_slots: {type: integer}
                  ideal_slots: {type: number, description: The least that a placement with exact shares would move.}
                  moved_links: {type: [integer, "null"], description: An estimate.}
                  fits: {type: [boolean, "null"], description: Whether every node would have room for the links that are cached now.}
                  owners: *slots
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/ring/members/{name}/drain:
    post:
      operationId: drainMember
      summary: Make a member hand its slots over and exit (admins only)
      parameters:
        - &name {name: name, in: path, required: true, schema: {type: string}}
        - {name: force, in: query, description: "Drain even the last active member, which otherwise gives 409.", schema: {type: boolean}}
      responses:
        "202": {description: The member is leaving. It is gone from the ring when it has finished its requests.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/ring/members/{name}/weight:
    put:
      operationId: setWeight
      summary: Change a member's weight until it restarts (admins only)
      parameters: [*name]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [weight]
              properties:
                weight: *weight
      responses:
        "202": {description: The member shows next_weight until its hand-over is done.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/ring/members/{name}:
    delete:
      operationId: forgetMember
      summary: Remove a dead member from every node's list (admins only)
      description: Waits for a silent member to be declared dead. One that answers gives 409.
      parameters: [*name]
      responses:
        "204": {description: Forgotten.}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    RingFeature:
      type: object
      description: Something that not every release can do. A request that needs it gets 409 while it is held back.
      required: [name, held_back_by, in_use, final]
      properties:
        name: {type: string}
        held_back_by: {type: array, items: {type: string}, description: "The members, dead ones too, whose release lacks it."}
        in_use: {type: [boolean, "null"], description: Null if the store did not answer.}
        final: {type: boolean, description: Its use locks the releases that lack it out of the store.}
    RingMember:
      type: object
      required: [name, state, address, version, weight, slots, share, report]
      properties:
        name: {type: string}
        state: {type: string, enum: [joining, active, leaving, dead]}
        address: {type: string, description: Its gossip address. Empty for a node that runs alone.}
        version: {type: string}
        weight: {type: integer}
        next_weight: {type: integer, description: Present while its weight changes.}
        slots: {type: integer, description: How many it owns.}
        share: {type: number}
        report:
          type: [object, "null"]
          description: What the member says of itself, or null if it did not answer. Rates cover the last 5 seconds.
          required: [checksum, request_rate, hit_ratio, cached_links, cache_bytes, cache_capacity, journal_lag_seconds]
          properties:
            checksum: {type: string}
            request_rate: {type: number, description: Clients' lookups a second.}
            hit_ratio: {type: [number, "null"], description: "Of the lookups that it answered itself, the part that took no store read."}
            cached_links: {type: integer}
            cache_bytes: {type: integer}
            cache_capacity: {type: integer}
            journal_lag_seconds: {type: number}
            silent: {type: array, items: {type: string}, description: Members that miss its pings.}
            handover:
              type: object
              description: Present while it joins, leaves or changes its weight.
              required: [links, total]
              properties:
                waiting_for: {type: string, description: The member whose change comes first.}
                links: {type: integer}
                total: {type: integer}
