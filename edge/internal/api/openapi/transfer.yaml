paths:
  /api/v1/import:
    post:
      operationId: importLinks
      summary: Store links from another shortener or installation
      description: >-
        Each record is stored or refused on its own, and no link is ever changed, so a batch may be
        repeated. A batch counts as its size against the create limit, or the read limit in a dry
        run. If it has one code twice, either record may get it, and a dry run does not notice.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ImportBatch"}
      responses:
        "200":
          description: A result for each record, in order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ImportResults"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/import/installation:
    post:
      operationId: importInstallation
      summary: Adopt the secret, blocks and API keys of an export
      description: For admins. It may be repeated, and sent in parts that each carry the secret.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Adoption"}
      responses:
        "204": {description: Adopted.}
        "409":
          description: The store has links under another secret.
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/export:
    get:
      operationId: exportLinks
      summary: Stream the caller's links, or for an admin all links
      parameters:
        - {name: format, in: query, schema: {$ref: "#/components/schemas/ExportFormat"}}
        - name: secrets
          in: query
          description: For an admin and JSON Lines, add the store's secret, its blocks and the hashes of API keys.
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: >-
            In JSON Lines the first line has `hopring_export`, the format's version, and from version 2
            the `features` that the links may use; each link is a Record;
            an admin's has a line with `short_domain` for each domain, and one with `domain_file` for each file;
            and the last line has `end`, with counts. An export without it is incomplete.
          content:
            application/jsonl: {}
            text/csv: {}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Record:
      type: object
      additionalProperties: false
      properties:
        code: {type: string, description: "Anything that a path can carry. Without one, the same record from the same owner always gets the same code."}
        domain: {type: string, description: "One of the installation's domains. Without it, the default one."}
        long_url: {type: string, description: "Required unless the link is deleted or has expired. It may be another of the installation's links, but not in a loop."}
        owner: {type: string, description: "The caller's, unless an admin names another."}
        title: {type: string}
        tags: {type: array, items: {type: string}}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
        disabled: {type: boolean}
        locked: {type: boolean, description: Kept only in an admin's import.}
        deleted: {type: boolean}
        redirect_status: {$ref: "#/components/schemas/RedirectStatus"}
        forward_query: {type: boolean}
        imported_clicks: {type: integer, minimum: 0}
        rules: {$ref: "#/components/schemas/Rules"}
        split: {$ref: "#/components/schemas/Split"}
        nearest: {$ref: "#/components/schemas/Nearest"}
        starts_at: {type: string, format: date-time}
        max_clicks: {type: integer, minimum: 0}
        spent_clicks: {type: integer, minimum: 0, description: Those of max_clicks that have been used.}
        fallback_url: {type: string}
        password: {type: string, writeOnly: true}
        password_hash: {type: string, description: "In place of password: bcrypt's, with a cost of at most 12."}
        forward_path: {type: boolean}
        generated: {type: boolean, description: "No person chose the code, so a search by prefix leaves it out."}
        requires: {type: array, items: {type: string}, description: "Features that the link needs. This version knows rules, and adds it by itself."}
        version: {type: integer, description: Kept only with `secret`.}
    ImportBatch:
      type: object
      required: [links]
      additionalProperties: false
      properties:
        dry_run: {type: boolean, description: Answer as a real run would and write nothing.}
        secret:
          type: string
          contentEncoding: base64
          description: For an admin, the secret of the adopted installation whose links these are.
        new_domains: {type: array, items: {type: string}, description: "In an admin's dry run, names in ASCII to take for domains that exist."}
        links: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/Record"}}
    ImportResult:
      type: object
      required: [status]
      properties:
        status: {type: integer, description: "201 stored, 200 already there, 400 invalid, 409 taken, 503 send it again."}
        short_url: {type: string}
        differs: {type: array, items: {type: string}, description: "With 200, the fields in which the link that is there differs from the record."}
        error: {$ref: "#/components/schemas/Problem"}
    ImportResults:
      type: object
      required: [results]
      properties:
        results:
          type: array
          items: {$ref: "#/components/schemas/ImportResult"}
    StoredKey:
      type: object
      required: [id, role, owner, hash]
      additionalProperties: false
      properties:
        id: {type: string}
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        owner: {type: string}
        hash: {type: string, contentEncoding: base64, description: "The key's SHA-256, and after it any terms, such as its expiry."}
        created_at: {type: string, format: date-time}
        revoked: {type: boolean}
    Adoption:
      type: object
      required: [secret]
      additionalProperties: false
      properties:
        dry_run: {type: boolean}
        secret: {type: string, contentEncoding: base64}
        blocks: {type: array, items: {type: integer, minimum: 0}}
        api_keys:
          type: array
          items: {$ref: "#/components/schemas/StoredKey"}
    ExportFormat: {type: string, enum: [jsonl, csv], default: jsonl}
