components:
  parameters:
    HealthFilter:
      name: health
      in: query
      schema: {$ref: "#/components/schemas/HealthFilter"}
      description: Only links with a dead destination, newest first whatever else narrows the list. It gets 409 until a node has run with --check-links.
  schemas:
    HealthFilter: {type: string, enum: [broken]}
    Link:
      properties:
        health: {$ref: "#/components/schemas/Health"}
    Me:
      properties:
        checks_links: {const: true, description: Present once a node has run with --check-links.}
    Health:
      type: object
      description: >-
        What the link checker found at the worst of a link's destinations. A list has it, as does one link that is read or
        edited. It is absent until the present destinations have been checked, 30 days after their last check, and while the
        store lacks a quorum. A link that is disabled, expired, blocked or yet to start has none, nor has one with a password
        or a click limit.
      required: [state, checked_at]
      properties:
        state: {$ref: "#/components/schemas/HealthState"}
        checked_at: {type: string, format: date-time}
        url: {type: string, description: "That destination, unless the state is ok."}
        cause: {type: string, description: "In words that may change, unless the state is ok."}
        status: {type: integer, description: "Of the last answer, after any redirects."}
        failures: {type: integer, minimum: 1, description: In a row.}
        failing_since: {type: string, format: date-time}
    HealthState:
      type: string
      enum: [ok, failing, broken, unknown]
      description: >-
        A destination is failing after a 404, a 410, a 5xx, a loop of redirects or no answer, and broken after three such
        checks in a row. It is unknown where the checker is refused and a visitor may not be, as by a 403 or robots.txt. A
        429, a 503 with Retry-After, and an outage of the checker's own network leave the state as it was, except that ok
        becomes unknown after a day of them. Links that lead to three sites or fewer then fail, if none of those answers.
