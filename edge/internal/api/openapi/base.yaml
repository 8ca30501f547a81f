openapi: 3.1.0
info:
  title: hopring
  version: "1"
  description: >-
    Makes and manages short links. Unknown fields and query parameters are refused, and every error is an RFC 9457
    problem document. A body may have 64 KiB, or 16 MiB for a batch. A change shows at every node within a second. An
    answer under a rate limit has the headers X-Ratelimit-Limit and X-Ratelimit-Remaining. There are no cookies and no
    CORS headers, so pages on other sites cannot use the API.
  license: {name: Apache-2.0, identifier: Apache-2.0}
security:
  - key: []
paths:
  /api/v1/openapi.json:
    get:
      operationId: getOpenAPI
      summary: This document
      security: []
      responses:
        "200":
          description: The document.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: The admin key or an API key.}
  parameters:
    Code:
      name: code
      in: path
      required: true
      description: >-
        One percent-encoded segment, so `docs/setup` is `docs%2Fsetup`. A proxy may decode the slash. Behind one that
        does, end the path with a slash to read a link whose code ends in /qr, /stats or /history.
      schema: {type: string}
  responses:
    Problem:
      description: >-
        400 for bad input, 401 for a missing, unknown, expired or revoked key, 403 for a route that needs an admin and
        for a viewer's write, 404, 413 for an oversized body, 429 past a rate limit or the key's share of the node, and
        503 when the store does not answer. After a 400 or a 429 nothing was done. After a 503 a write may or may not
        have taken effect, unless the detail begins with "the node is starting".
      headers:
        Retry-After:
          description: With 429 and 503, the seconds to wait.
          schema: {type: integer}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    Problem:
      type: object
      required: [title, status, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: "The cause, in words for people."}
        field: {type: string, description: "The member, parameter or header at fault."}
        max_batch: {type: integer, description: "With 429 for a batch that no wait would let through, the largest that can pass."}
