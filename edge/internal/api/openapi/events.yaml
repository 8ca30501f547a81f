paths:
  /api/v1/events:
    get:
      operationId: listEvents
      summary: Read the feed of what has happened to links
      description: |
        Every acknowledged change is in the feed at least once, and has the same id each time. A change whose
        request failed may be there too, but only if it took effect. A user gets the events of the links that
        were the user's once the event had happened. Events of one link can be out of order if they went
        through different nodes, so compare their versions.

        Pass next_cursor as the next request's cursor, and no event is skipped. If some have been dropped, the
        answer is 410, and names the cursor from which to go on. While events are off or held back it is 409.
      parameters:
        - name: cursor
          in: query
          description: A cursor from an earlier answer, or "now". Without one the feed starts at its oldest event, or with order=newest at its latest.
          schema: {type: string}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - name: type
          in: query
          description: Only events of these types.
          schema: {type: array, items: {$ref: "#/components/schemas/EventType"}}
        - name: wait
          in: query
          description: Seconds to wait if there is no event yet. A key may have 32 requests waiting at a node.
          schema: {type: integer, minimum: 0, maximum: 30, default: 0}
        - {name: order, in: query, schema: {$ref: "#/components/schemas/EventOrder"}}
      responses:
        "200":
          description: A page, which may be short or empty although there is more.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EventPage"}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    EventOrder: {type: string, enum: [oldest, newest], default: oldest, description: Which events come first.}
    EventType:
      type: string
      enum: [link.created, link.updated, link.deleted, link.blocked, link.broken, link.recovered, link.clicks]
    EventPage:
      type: object
      required: [events, next_cursor, more, end_cursor]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next_cursor: {type: string, description: Where to go on. It is never empty.}
        more: {type: boolean, description: The feed goes on beyond next_cursor already.}
        end_cursor: {type: string, description: The place after the latest event of all.}
    Event:
      type: object
      required: [id, type, timestamp, data]
      properties:
        id: {type: string, description: The same each time that the event is told.}
        type: {$ref: "#/components/schemas/EventType"}
        timestamp: {type: string, format: date-time}
        data: {$ref: "#/components/schemas/Link", description: "The link as the event left it. A deleted or expired one has no destination."}
        cursor: {type: string, description: The place just after the event. Only the feed has it.}
    EventClicks:
      type: object
      description: Only in the event link.clicks, the clicks that one node has counted. Those of all such events add up. A node that is killed loses its last counts.
      required: [people, bots, from, to]
      properties:
        people: {type: integer, format: int64}
        bots: {type: integer, format: int64}
        from: {type: string, format: date-time, description: The first click.}
        to: {type: string, format: date-time, description: The last click.}
