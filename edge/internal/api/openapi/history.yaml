paths:
  /api/v1/urls/{code}/history:
    get:
      operationId: getHistory
      summary: A link's versions, newest first
      description: The first is the link as it is. A deleted link has only the version that deleted it.
      parameters:
        - $ref: "#/components/parameters/Code"
        - $ref: "#/components/parameters/Domain"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 50}}
        - {name: cursor, in: query, schema: {type: string}, description: The next_cursor of the page before.}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/History"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/urls/{code}/revert:
    post:
      operationId: revertLink
      summary: Make a link as it was
      description: An edit like any other. The owner, the lock and the password stay, and so does the expiry if the old one has passed.
      parameters:
        - $ref: "#/components/parameters/Code"
        - $ref: "#/components/parameters/Domain"
        - $ref: "#/components/parameters/IfMatch"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Revert"}
      responses:
        "200": {$ref: "#/components/responses/Link"}
        "409":
          $ref: "#/components/responses/Problem"
          description: The version has lost its destination, or had a password and the link has none.
        "412":
          $ref: "#/components/responses/Problem"
          description: The link has changed.
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    History:
      type: object
      required: [versions, next_cursor]
      properties:
        versions: {type: array, items: {$ref: "#/components/schemas/Link"}}
        next_cursor: {type: string, description: Empty on the last page.}
    Revert:
      type: object
      required: [version]
      additionalProperties: false
      properties:
        version: {type: integer, minimum: 1}
    Link:
      properties:
        changed: {type: array, items: {type: string}, description: "In a history, the members that differ from the version before, if that one is known."}
        missing: {type: integer, minimum: 1, description: "In a history, how many versions just before this one are not known."}
