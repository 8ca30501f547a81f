paths:
  /api/v1/batch/edit:
    post:
      operationId: editLinks
      summary: Edit or delete up to 1,000 links
      description: >-
        Each item succeeds or fails on its own, and those for one link apply in order. One that would change
        nothing makes no version, so a batch may be sent again. Rate limits count the batch as its size.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/EditBatch"}
      responses:
        "200":
          description: A result for each item, in order. It is 200 with the link, 204 for a delete, or an error.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BatchResults"}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    EditBatch:
      type: object
      required: [urls]
      additionalProperties: false
      properties:
        urls: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/Edit"}}
    Edit:
      type: object
      description: It has a patch, or deletes the link.
      required: [code]
      additionalProperties: false
      properties:
        code: {type: string}
        domain: {type: string, description: By default that of the base URL.}
        patch: {$ref: "#/components/schemas/LinkPatch"}
        delete: {type: boolean}
        version: {type: integer, minimum: 1, description: The item gets 412 if the link has another.}
    BatchResult:
      properties:
        unchanged: {const: true, description: Present where an edit found its link as it should be.}
    LinkPatch:
      properties:
        add_tags: &some_tags {type: [array, "null"], maxItems: 20, items: {type: string, minLength: 1, maxLength: 64}, description: Leaves the other tags alone.}
        remove_tags: *some_tags
