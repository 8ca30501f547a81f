paths:
  /api/v1/sign-in:
    get:
      operationId: getSignIn
      summary: Whether people can sign in through OpenID Connect
      security: []
      responses:
        "200":
          description: The provider, if there is one. It is not asked.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SignInOffer"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: beginSignIn
      summary: Begin to sign in, as the console does
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewSignIn"}
      responses:
        "200":
          description: Where to send the browser, and a ticket that any node takes for 15 minutes.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SignInStart"}
        "409": {$ref: "#/components/responses/Problem", description: A node of the ring lacks sessions.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/session:
    post:
      operationId: finishSignIn
      summary: Finish signing in, with what the provider sent the browser back with
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SignInEnd"}
      responses:
        "201":
          description: The session, which is used as a key is, and is in no list of keys.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Key", required: [key, expires_at]}
        "409": {$ref: "#/components/responses/Problem", description: A node of the ring lacks sessions.}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: signOut
      summary: End the caller's own session
      responses:
        "204": {description: "Every node refuses it within a second, or within 10 if this one is read-only."}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sessions:
    delete:
      operationId: endSessions
      summary: End all of an owner's sessions (admins only)
      parameters:
        - {name: owner, in: query, required: true, schema: {type: string}}
      responses:
        "204": {description: Every node refuses them within a second. The provider decides who may sign in again.}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    SignInOffer:
      type: object
      required: [provider]
      properties:
        provider: {type: string, description: "The issuer's host, or empty."}
    NewSignIn:
      type: object
      additionalProperties: false
      required: [console_url]
      properties:
        console_url: {type: string, description: One of --oidc-console-url.}
    SignInStart:
      type: object
      required: [url, ticket]
      properties:
        url: {type: string, format: uri}
        ticket: {type: string}
    SignInEnd:
      type: object
      additionalProperties: false
      required: [ticket, code, state]
      properties:
        ticket: {type: string}
        code: {type: string}
        state: {type: string}
