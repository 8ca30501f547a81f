paths:
  /api/v1/preview:
    get:
      operationId: previewVisit
      summary: Where a link would send a visitor
      description: It spends no click. What is left out is found from address and user_agent, or else unknown.
      parameters:
        - {name: code, in: query, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/Domain"
        - {name: country, in: query, schema: {type: string}}
        - {name: language, in: query, schema: {type: string}}
        - {name: system, in: query, schema: {type: string}}
        - {name: device, in: query, schema: {type: string}}
        - {name: lat, in: query, schema: {type: number, minimum: -90, maximum: 90}}
        - {name: lon, in: query, schema: {type: number, minimum: -180, maximum: 180}}
        - {name: query, in: query, schema: {type: string}, description: "The visit's own, as in utm_source=mail&id=7."}
        - {name: path, in: query, schema: {type: string}, description: "What follows the code, for a link that forwards paths."}
        - {name: at, in: query, schema: {type: string, format: date-time}, description: By default now.}
        - {name: address, in: query, schema: {type: string}, description: "An IP address. With user_agent, it decides a split."}
        - {name: user_agent, in: query, schema: {type: string}}
      responses:
        "200":
          description: What the visitor would get.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Preview"}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Rules:
      type: array
      description: The first that matches wins. All of a link's destinations and conditions may take 15,000 bytes together.
      maxItems: 50
      items: {$ref: "#/components/schemas/Rule"}
    Rule:
      type: object
      required: [if, long_url]
      additionalProperties: false
      properties:
        if: {$ref: "#/components/schemas/Conditions"}
        long_url: {type: string}
    Conditions:
      type: object
      description: All of them must hold. A list holds if any of its names does, and may have the name unknown.
      minProperties: 1
      additionalProperties: false
      properties:
        country: {type: array, minItems: 1, items: {type: string}, description: "ISO 3166 codes, such as DE."}
        language: {type: array, minItems: 1, items: {type: string}, description: "Tags for the visitor's preferred language. pt covers pt-BR."}
        system: {type: array, minItems: 1, items: {type: string}, description: "As GET /me lists them. A bot's is unknown, and Safari on an iPad usually says macOS."}
        device: {type: array, minItems: 1, items: {type: string}, description: As GET /me lists them.}
        query: {$ref: "#/components/schemas/QueryCondition"}
        from: {type: string, format: date-time}
        until: {type: string, format: date-time, description: The first moment at which the rule no longer holds.}
    QueryCondition:
      type: object
      description: >-
        Parameters that the visit must have, each with that value. An empty value also matches a name without one.
      minProperties: 1
      maxProperties: 10
      additionalProperties: {type: string}
    Split:
      type: array
      description: >-
        For the visitors whom no rule matches. The link's own long_url gets none unless it is in the list.
      maxItems: 20
      items: {$ref: "#/components/schemas/Share"}
    Share:
      type: object
      required: [long_url, weight]
      additionalProperties: false
      properties:
        long_url: {type: string}
        weight: {type: integer, minimum: 1, maximum: 1000000}
    Nearest:
      type: array
      description: In place of split. A visitor whose position is unknown gets the link's own long_url.
      maxItems: 100
      items: {$ref: "#/components/schemas/Place"}
    Place:
      type: object
      required: [long_url, lat, lon]
      additionalProperties: false
      properties:
        long_url: {type: string}
        lat: {type: number, minimum: -90, maximum: 90}
        lon: {type: number, minimum: -180, maximum: 180}
    Preview:
      type: object
      required: [outcome, visitor]
      properties:
        outcome: {$ref: "#/components/schemas/Outcome"}
        long_url: {type: string, description: "Where the visitor ends up, with any forwarded path and query."}
        chosen_by: {$ref: "#/components/schemas/ChosenBy"}
        index: {type: integer, minimum: 0, description: "The place in rules, split or nearest, from 0."}
        blocked: {$ref: "#/components/schemas/Blocked"}
        asks_password: {type: boolean}
        visitor: {$ref: "#/components/schemas/Visitor"}
    Outcome: {type: string, enum: [redirect, not_started, expired, used_up, disabled, blocked, bad_path]}
    ChosenBy: {type: string, enum: [rules, split, nearest, long_url, fallback_url]}
    Visitor:
      type: object
      description: What the node made of the visitor.
      required: [country, language, system, device]
      properties:
        country: {type: string}
        language: {type: string}
        system: {type: string}
        device: {type: string}
        lat: {type: number}
        lon: {type: number}
    RuleTerms:
      type: object
      description: What rules may name, and whether this node can tell a visitor's country and position.
      required: [systems, devices, countries, positions]
      properties:
        systems: {type: array, items: {type: string}}
        devices: {type: array, items: {type: string}}
        countries: {type: boolean}
        positions: {type: boolean}
