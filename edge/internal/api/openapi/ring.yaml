paths:
  /api/v1/ring:
    get:
      operationId: getRing
      summary: The ring as this node sees it (admins only)
      parameters:
        - &owners {name: owners, in: query, description: Also send the owner of every slot., schema: {type: boolean}}
      responses:
        "200":
          description: A node that runs alone is a ring of one. Each region has its own ring, and the other paths here work on that of the node that answers.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Ring"}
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
              schema: {$ref: "#/components/schemas/RingOwner"}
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
            schema: {$ref: "#/components/schemas/RingChange"}
      responses:
        "200":
          description: The plan.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RingPlan"}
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
            schema: {$ref: "#/components/schemas/RingWeight"}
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
    Ring:
      type: object
      required: [node, checksum, agreed, members, dead, features]
      properties:
        node: {type: string, description: The node that answers.}
        checksum: {type: string, description: Equal on nodes that place every slot alike.}
        agreed: {type: boolean, description: False while a member reports another checksum. It says nothing of settings.}
        members: {type: array, items: {$ref: "#/components/schemas/RingMember"}}
        dead:
          type: array
          description: Members that vanished without leaving, for a day or until they return or are forgotten.
          items: {$ref: "#/components/schemas/RingMember"}
        left:
          type: array
          description: Members that drained and went, for 10 minutes or until they return.
          items: {$ref: "#/components/schemas/RingMember"}
        hit_ratio: {type: [number, "null"], description: "Of the whole ring. Null if no link was asked for, or if a member's release reports no answer_rate."}
        differing_settings: {type: array, items: {$ref: "#/components/schemas/RingSetting"}}
        settings_unknown:
          type: array
          description: Members whose settings were not compared, because they have never answered or their release reports none.
          items: {type: string}
        features:
          type: array
          description: Those that a member has or the store has in use, by name.
          items: {$ref: "#/components/schemas/RingFeature"}
        region: {type: string, description: That of the node and its ring. Absent without --regions.}
        regions:
          type: array
          description: Every region, in the order of --regions. Absent without that flag.
          items: {$ref: "#/components/schemas/RingRegion"}
        owners: &slots
          type: array
          description: For each of the 4,096 slots, an index into members, or -1 if it has no owner.
          items: {type: integer}
    RingRegion:
      type: object
      description: A region as the node that answers sees it. The numbers of an unreachable one are 0.
      required: [name, state, nodes, active, request_rate, journal_lag_seconds, round_trip_seconds]
      properties:
        name: {type: string, description: That of its Cassandra datacenter.}
        state: {$ref: "#/components/schemas/RingRegionState"}
        error: {type: string, description: Why it is unreachable.}
        nodes: {type: integer, description: "The members of its ring, dead ones too."}
        active: {type: integer, description: Those that are active and answer.}
        request_rate: {type: number, description: "Clients' lookups a second, at all its members."}
        journal_lag_seconds: {type: number, description: The highest of its members'.}
        round_trip_seconds: {type: number, description: How long it took to answer. 0 for the node's own region.}
        appender: {type: string, description: The member that appends to the journal for every region. Only the first region that is up has one.}
        url: {type: string, description: Where one of its members serves the API and the console.}
        differing_settings:
          type: array
          description: The flags, without their leading dashes, that must be the same in every region and have another value there than at this node.
          items: {type: string}
    RingRegionState:
      type: string
      description: >-
        A region is up if one of its nodes answers and keeps up with the journal. It is lagging if its
        nodes answer and none keeps up, and unreachable if none answers.
      enum: [up, lagging, unreachable]
    RingFeature:
      type: object
      description: Something that not every release can do. A request that needs it gets 409 while it is held back.
      required: [name, held_back_by, in_use, final]
      properties:
        name: {type: string}
        held_back_by: {type: array, items: {type: string}, description: "The members, dead ones too, whose release lacks it."}
        in_use: {type: [boolean, "null"], description: Null if the store did not answer.}
        final: {type: boolean, description: Its use locks the releases that lack it out of the store.}
    RingSetting:
      type: object
      description: A setting that must be the same on every member, and is not. Its values are never shown.
      required: [name, groups, odd]
      properties:
        name: {type: string, description: "The flag, without its leading dashes."}
        groups:
          type: array
          description: For each value, the members that have it. The largest group comes first.
          items: {type: array, items: {type: string}}
        odd: {type: array, items: {type: string}, description: The members outside the largest group. Empty if the largest are tied.}
    RingMemberState:
      type: string
      description: A member is left only in a ring's list of that name.
      enum: [joining, active, leaving, dead, left]
    RingMember:
      type: object
      required: [name, state, address, version, weight, slots, share, report]
      properties:
        name: {type: string}
        state: {$ref: "#/components/schemas/RingMemberState"}
        address: {type: string, description: Its gossip address. Empty for a node that runs alone.}
        version: {type: string}
        weight: {type: integer}
        next_weight: {type: integer, description: Present while its weight changes.}
        slots: {type: integer, description: How many it owns.}
        share: {type: number}
        last_handover: {$ref: "#/components/schemas/RingHandover", description: How its latest change ended. Absent during a change.}
        report:
          description: Null if the member did not answer.
          oneOf: [{$ref: "#/components/schemas/RingReport"}, {type: "null"}]
    RingReport:
      type: object
      description: What a member says of itself. Rates cover the last 5 seconds.
      required: [checksum, request_rate, hit_ratio, cached_links, cache_bytes, cache_capacity, journal_lag_seconds]
      properties:
        checksum: {type: string}
        request_rate: {type: number, description: Clients' lookups a second.}
        answer_rate: {type: number, description: "Lookups a second that it answered itself, for clients and peers."}
        hit_ratio: {type: [number, "null"], description: "Of the lookups that it answered itself, the part that took no store read."}
        cached_links: {type: integer}
        cache_bytes: {type: integer}
        cache_capacity: {type: integer}
        journal_lag_seconds: {type: number}
        silent: {type: array, items: {type: string}, description: Members that miss its pings.}
        handover: {$ref: "#/components/schemas/RingHandover", description: "Present while it joins, leaves or changes its weight."}
        url: {type: string, description: Where the member itself serves the API and the console.}
        unreached_seeds: {type: array, items: {$ref: "#/components/schemas/RingSeed"}, description: Up to 8 entries of its --join that lead to no member.}
    RingHandover:
      type: object
      description: The cached links that one member's change moves, over all the nodes that gain slots by it.
      required: [links, total]
      properties:
        waiting_for: {type: string, description: The member whose change comes first.}
        links: {type: integer}
        total: {type: integer}
    RingSeed:
      type: object
      required: [address, error]
      properties:
        address: {type: string}
        error: {type: string, description: Why the latest try to join it failed.}
    RingOwner:
      type: object
      required: [code, slot, owner]
      properties:
        code: {type: string}
        slot: {type: integer}
        owner: {type: string}
    RingChange:
      type: object
      additionalProperties: false
      properties:
        add: {type: array, items: {type: string}}
        remove: {type: array, items: {type: string}}
        weights: {$ref: "#/components/schemas/RingWeights"}
    RingWeights:
      type: object
      description: New weights by name. An added member has 1 unless it is named here.
      additionalProperties: &weight {type: integer, minimum: 1, maximum: 16}
    RingWeight:
      type: object
      additionalProperties: false
      required: [weight]
      properties:
        weight: *weight
    RingPlan:
      type: object
      required: [members, moved_slots, ideal_slots, moved_links, fits]
      properties:
        members: {type: array, items: {$ref: "#/components/schemas/RingPlanMember"}}
        moved_slots: {type: integer}
        ideal_slots: {type: number, description: "What would move if shares were exact before and after. They are not, so it can exceed moved_slots."}
        least_slots: {type: integer, description: The least that gives every member the share in this plan. It never exceeds moved_slots.}
        moved_links: {type: [integer, "null"], description: An estimate.}
        fits: {type: [boolean, "null"], description: Whether every node would have room for the links that are cached now.}
        owners: *slots
    RingPlanMember:
      type: object
      required: [name, before, after, cache_capacity]
      properties:
        name: {type: string}
        before: {$ref: "#/components/schemas/RingPlanShare"}
        after: {$ref: "#/components/schemas/RingPlanShare"}
        cache_capacity: {type: integer, description: "For a new node, that of the smallest present one."}
    RingPlanShare:
      type: object
      required: [weight, slots, share, cache_bytes]
      properties:
        weight: {type: integer, description: 0 where the node is not in the ring.}
        slots: {type: integer}
        share: {type: number}
        cache_bytes: {type: integer}
