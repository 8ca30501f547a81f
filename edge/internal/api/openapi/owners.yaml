paths:
  /api/v1/owners:
    get:
      operationId: listOwners
      summary: List owners, with their keys and the number of their links (admins only)
      parameters:
        - {name: cursor, in: query, schema: {type: string}, description: The next_cursor of the page before.}
      responses:
        "200":
          description: What a part of a scan of all links has found. An owner may be on every page; add up its keys and counts.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OwnerPage"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/owners/{owner}/transfer:
    post:
      operationId: transferOwner
      summary: Take a step in giving an owner's links to another (admins only)
      description: >-
        Deleted links stay behind, and so do those on a domain that the new owner may not use.
      parameters: &owner
        - {name: owner, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/OwnerTransfer"}
      responses: &step
        "200":
          description: Send the request again with next_cursor, until that is empty. A step may be repeated, at any node.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OwnerStep"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/owners/{owner}/erase:
    post:
      operationId: eraseOwner
      summary: Take a step in erasing an owner's keys, links, history and clicks (admins only)
      description: >-
        The codes stay spent, and answer 410. In the rows that remain, a name that starts with erased- takes the owner's
        place.
      parameters: *owner
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/OwnerErasure"}
      responses: *step
components:
  schemas:
    Owner:
      type: object
      required: [owner, keys, links, deleted]
      properties:
        owner: {type: string}
        keys: {type: array, items: {$ref: "#/components/schemas/Key"}}
        links: {type: integer, description: Those that are not deleted.}
        deleted: {type: integer}
    OwnerPage:
      type: object
      required: [owners, next_cursor]
      properties:
        owners: {type: array, items: {$ref: "#/components/schemas/Owner"}}
        next_cursor: {type: string, description: Empty on the last page.}
    OwnerTransfer:
      type: object
      required: [to]
      additionalProperties: false
      properties:
        to: {type: string}
        tag: {type: string, description: Only the links that have it.}
        cursor: {type: string}
    OwnerErasure:
      type: object
      required: [confirm]
      additionalProperties: false
      properties:
        confirm: {type: string, description: The owner's name again.}
        cursor: {type: string, description: It is good for 30 days from the first step.}
    OwnerStep:
      type: object
      required: [links, next_cursor]
      properties:
        links: {type: integer, description: How many this step moved or erased.}
        keys: {type: integer, description: How many it revoked.}
        refused: {type: array, items: {$ref: "#/components/schemas/RefusedLink"}}
        stage: {$ref: "#/components/schemas/ErasureStage"}
        next_cursor: {type: string}
    RefusedLink:
      type: object
      description: A link that a transfer has left with its owner.
      required: [short_url, error]
      properties:
        short_url: {type: string}
        error: {$ref: "#/components/schemas/Problem"}
    ErasureStage: {type: string, enum: [links, wait, scan, clicks, lists]}
