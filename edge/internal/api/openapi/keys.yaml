paths:
  /api/v1/me:
    get:
      operationId: getMe
      summary: Whose this key is
      responses:
        "200":
          description: The key's identity. The admin key's id, name and owner are "admin".
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Me"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/keys:
    post:
      operationId: createKey
      summary: Create an API key (admins only)
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewKey"}
      responses:
        "201":
          description: The key, which works at every node at once. Its secret is never shown again.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Key", required: [key]}
        "409": {$ref: "#/components/responses/Problem", description: A node of the ring lacks viewers and expiry.}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listKeys
      summary: List API keys, newest first (admins only)
      responses:
        "200":
          description: Every key, revoked ones too, without their secrets.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/KeyList"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/keys/{id}:
    delete:
      operationId: revokeKey
      summary: Revoke an API key for good (admins only)
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "204": {description: Every node refuses the key within a second. Its owner's links stay.}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Key:
      type: object
      required: [id, name, role, owner, created_at, revoked]
      properties:
        id: {type: string}
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        owner: {type: string}
        key: {type: string, description: "The secret, only in the answer that creates it."}
        created_at: {type: string, format: date-time}
        revoked: {type: boolean}
        all_owners: {$ref: "#/components/schemas/AllOwners"}
        expires_at: {type: string, format: date-time, description: Absent if the key never expires.}
    Me:
      type: object
      required: [id, name, role, owner, base_url]
      properties:
        id: {type: string}
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        owner: {type: string}
        base_url: {type: string, format: uri, description: The prefix of every short URL.}
        all_owners: {$ref: "#/components/schemas/AllOwners"}
        expires_at: {type: string, format: date-time, description: Absent if the key never expires.}
        read_only: {type: boolean, description: This node answers 503 to writes.}
        idempotent: {const: true, description: Present if every node of the ring honours an Idempotency-Key.}
        rules: {$ref: "#/components/schemas/RuleTerms"}
    NewKey:
      type: object
      additionalProperties: false
      properties:
        name: {type: [string, "null"], maxLength: 128}
        role: {oneOf: [{$ref: "#/components/schemas/Role"}, {type: "null"}], description: user unless given.}
        owner: {type: [string, "null"], maxLength: 128, description: A new owner unless given.}
        all_owners: {$ref: "#/components/schemas/AllOwners"}
        expires_at: {type: [string, "null"], format: date-time, description: From then on the key gets 401.}
    KeyList:
      type: object
      required: [keys]
      properties:
        keys: {type: array, items: {$ref: "#/components/schemas/Key"}}
    Role: {type: string, enum: [admin, user, viewer], description: A viewer only reads.}
    AllOwners: {type: boolean, description: "For a viewer: it sees every owner's links, and not only its own owner's."}
