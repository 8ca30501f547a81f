paths:
  /api/v1/suggestions:
    get:
      operationId: suggest
      summary: Complete an alias or a tag, the most clicked first
      description: A user gets only its owner's. The clicks are those of the last 30 days, and may be a minute old.
      parameters:
        - {name: q, in: query, schema: {type: string}, description: "How they start, in any case."}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 20, default: 8}}
      responses:
        "200":
          description: The suggestions, in order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Suggestions"}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Suggestions:
      type: object
      required: [suggestions]
      properties:
        suggestions: {type: array, items: {$ref: "#/components/schemas/Suggestion"}}
    Suggestion:
      type: object
      required: [kind, text, q]
      properties:
        kind: {$ref: "#/components/schemas/SuggestionKind"}
        text: {type: string}
        domain: {type: string, description: "An alias's, as in a link."}
        short_url: {type: string, description: An alias's.}
        q: {type: string, description: What a search takes for it.}
    SuggestionKind: {type: string, enum: [alias, tag]}
