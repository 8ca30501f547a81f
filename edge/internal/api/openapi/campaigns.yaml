paths:
  /api/v1/urls:
    post:
      parameters: &keyed
        - name: Idempotency-Key
          in: header
          description: >-
            For 24 hours, a repeat by the same owner gets the same links as they then stand, and the header
            Idempotent-Replayed. Without an API key it must be random, and have at least 20 characters. A repeat may go
            to any node, even while the first is under way, and makes whatever is missing. A key has 1 to 255 ASCII
            characters, and may be in quotes. Rely on it only if GET /me says idempotent. A node without a quorum
            answers 503 with this header as the field, and has then made nothing.
          schema: {type: string, minLength: 1, maxLength: 257}
      responses:
        "422": &reused
          $ref: "#/components/responses/Problem"
          description: The Idempotency-Key was used for another request.
  /api/v1/batch:
    post:
      parameters: *keyed
      responses:
        "422": *reused
  /api/v1/urls/{code}:
    put:
      operationId: putLink
      summary: Create or replace an alias
      description: >-
        A request that changes nothing makes no version. A missing password removes the old one. A locked link stays
        disabled unless the body says otherwise.
      parameters:
        - $ref: "#/components/parameters/IfMatch"
        - {name: If-None-Match, in: header, description: The request only creates., schema: {const: "*"}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/WholeLink"}
      responses:
        "200": {$ref: "#/components/responses/Link"}
        "201": {$ref: "#/components/responses/Link"}
        "409":
          $ref: "#/components/responses/Problem"
          description: The code is another owner's, or its link was deleted.
        "412":
          $ref: "#/components/responses/Problem"
          description: The link has changed, is missing despite If-Match, or exists despite If-None-Match.
        default: {$ref: "#/components/responses/Problem"}
