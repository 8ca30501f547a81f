paths:
  /api/v1/audit:
    get:
      operationId: listChanges
      summary: List the changes to keys, domains, owners and the ring, newest first (admins only)
      description: >-
        Exports of the secrets are listed too. Each entry is also in its node's log, as msg=change. A change never fails
        for want of its entry: while the store is down a node holds up to 1,000, and if it stops first only its log has
        them. Signals, `hopring store` commands and nodes of the first release record nothing.
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string}}
      responses:
        "200":
          description: A page of the changes of the last 400 days.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ChangePage"}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    ChangePage:
      type: object
      required: [changes, next_cursor]
      properties:
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        next_cursor: {type: string, description: Empty on the last page.}
    Change:
      type: object
      required: [id, at, by, action, target]
      properties:
        id: {type: string}
        at: {type: string, format: date-time}
        by: {$ref: "#/components/schemas/Identity"}
        action: {type: string, examples: [key.revoke, domain.edit, ring.drain]}
        target: {type: string, description: "The key's id, or the name of the domain, owner or node."}
        detail: {type: string, description: In words for people.}
        unsure: {type: boolean, description: "The store or a node did not answer, so the change may not have taken effect."}
    Identity:
      type: object
      required: [id, name, role, owner]
      properties:
        id: {type: string}
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        owner: {type: string}
