paths:
  /api/v1/domains:
    get:
      operationId: listDomains
      summary: List domains, the default one first and then by name
      description: A user gets only those on which its owner may make links.
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1}, description: By default all of them.}
        - {name: cursor, in: query, schema: {type: string}, description: The next_cursor of the page before.}
        - {name: q, in: query, schema: {type: string}, description: "Only names that have this in them, in ASCII or in their own script."}
        - {name: removed, in: query, schema: {type: boolean, default: false}, description: "For an admin, add the removed ones."}
      responses:
        "200":
          description: The domains.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DomainList"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: addDomain
      summary: Add a domain
      description: >-
        For admins. It takes a little over a second, in which every node learns of the name. A removed
        domain comes back with its links. After a 503, send it again.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewDomain"}
      responses:
        "201": {$ref: "#/components/responses/Domain"}
        "409":
          $ref: "#/components/responses/Problem"
          description: It is a domain already, or a node that has not been upgraded holds the feature back.
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/domains/{name}:
    parameters:
      - $ref: "#/components/parameters/DomainInPath"
    get:
      operationId: getDomain
      summary: Read a domain, even a removed one
      description: For admins.
      responses:
        "200": {$ref: "#/components/responses/Domain"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: editDomain
      summary: Change a domain's settings
      description: For admins.
      requestBody:
        required: true
        content:
          application/merge-patch+json:
            schema: {$ref: "#/components/schemas/DomainPatch"}
          application/json:
            schema: {$ref: "#/components/schemas/DomainPatch"}
      responses:
        "200": {$ref: "#/components/responses/Domain"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: removeDomain
      summary: Remove a domain
      description: For admins. It then answers 410. Its links are kept, and its pages and destinations are not.
      responses:
        "204": {description: "Removed, now or earlier."}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/domains/{name}/files/{file}:
    parameters:
      - $ref: "#/components/parameters/DomainInPath"
      - {name: file, in: path, required: true, schema: {$ref: "#/components/schemas/DomainFileName"}}
    put:
      operationId: putDomainFile
      summary: Upload one of a domain's files
      description: >-
        For admins. The body is the file, of at most 64 KiB. Its Content-Type does not matter. Text is UTF-8, or UTF-16
        with a byte order mark. The two app files are JSON, and the icon is ICO, PNG, GIF, JPEG, WebP or BMP. Browsers
        may keep a file for five minutes, and a page not at all. While the store is down, a node that has not read a
        page serves the built-in one, and answers 503 for any other file.
      requestBody:
        required: true
        content: {"*/*": {}}
      responses:
        "204": {description: Stored.}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getDomainFile
      summary: Download it
      description: For admins.
      responses:
        "200":
          description: The file, with the type that visitors get.
          content: {"*/*": {}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteDomainFile
      summary: Delete it
      description: For admins.
      responses:
        "204": {description: "Deleted, now or earlier."}
        default: {$ref: "#/components/responses/Problem"}
components:
  parameters:
    Domain:
      name: domain
      in: query
      description: The link's domain, in any script. By default that of the base URL.
      schema: {type: string}
    DomainFilter:
      name: domain
      in: query
      description: Only the links on this domain, which may be `default`.
      schema: {type: string}
    DomainInPath:
      name: name
      in: path
      required: true
      description: A name in any script, or `default`.
      schema: {type: string}
  responses:
    Domain:
      description: The domain.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Domain"}
  schemas:
    DomainName: {type: string, description: "A name in ASCII, or `default` for the domain of the base URL."}
    NewDomain:
      type: object
      description: >-
        The three URLs are answered with 302, count no click, and may not lead to the installation itself. One that is
        blocked later is passed over. A domain's settings may take 32 KiB together.
      required: [name]
      additionalProperties: false
      properties:
        name: {type: string, description: "A host name in any script, without a scheme, port or wildcard.", examples: [go.example.com]}
        root_url: &root_url {type: [string, "null"], description: Where / leads.}
        not_found_url: &not_found_url {type: [string, "null"], description: Where a code without a link leads. It wins over 404.html.}
        gone_url: &gone_url {type: [string, "null"], description: "Where an expired, disabled or deleted link leads. It wins over 410.html."}
        ignore_case: &ignore_case {type: [boolean, "null"], description: "New aliases are stored in lower case, and a visit tries the exact code and then its lower case."}
        owners: &owners {type: [array, "null"], maxItems: 500, items: {type: string}, description: "Who may make and edit links here, besides admins. With none, everyone may. An owner who is taken off can still read and delete its links."}
    DomainPatch:
      type: object
      description: A JSON merge patch. Null restores a field's default.
      additionalProperties: false
      properties:
        root_url: *root_url
        not_found_url: *not_found_url
        gone_url: *gone_url
        ignore_case: *ignore_case
        owners: *owners
    Domain:
      type: object
      description: Only an admin sees its owners, files, DNS record and certificate.
      required: [name, host, display_name, base_url, state, root_url, not_found_url, gone_url, ignore_case, owners, files]
      properties:
        name: {$ref: "#/components/schemas/DomainName"}
        host: {type: string, description: "The name that visitors use, in ASCII."}
        display_name: {type: string, description: The host in its own script.}
        base_url: {type: string, description: "What its short URLs start with. An added domain has the scheme and port of --base-url, but not its path."}
        state: {$ref: "#/components/schemas/DomainState"}
        root_url: {type: string}
        not_found_url: {type: string}
        gone_url: {type: string}
        ignore_case: {type: boolean}
        owners: {type: array, items: {type: string}}
        files: {type: array, items: {$ref: "#/components/schemas/DomainFile"}}
        dns: {$ref: "#/components/schemas/DNSRecord"}
        certificate: {$ref: "#/components/schemas/Certificate"}
    DomainList:
      type: object
      required: [domains, next_cursor]
      properties:
        domains: {type: array, items: {$ref: "#/components/schemas/Domain"}}
        next_cursor: {type: string, description: Empty on the last page.}
    DomainFile:
      type: object
      required: [name, bytes]
      properties:
        name: {$ref: "#/components/schemas/DomainFileName"}
        bytes: {type: integer}
    DNSRecord:
      type: object
      description: The record that sends an added domain's visitors to the default domain's host.
      required: [type, name, value]
      properties:
        type: {type: string, description: "CNAME; ALIAS at the top of a zone; A or AAAA if the base URL has an address."}
        name: {type: string}
        value: {type: string}
    Certificate:
      type: object
      description: The domain's automatic certificate, at a node with --https-listen.
      required: [state]
      properties:
        state: {$ref: "#/components/schemas/CertificateState"}
        issuer: {type: string}
        expires_at: {type: string, format: date-time}
        next_order_at: {type: string, format: date-time, description: "When it is renewed, or a failed order is tried again."}
        error: {type: string, description: Why the last order failed.}
    DomainState: {type: string, enum: [adding, active, removed]}
    CertificateState: {type: string, enum: [pending, valid, failing, expired], description: While it is failing an earlier certificate may still be served.}
    DomainFileName: {type: string, enum: [404.html, 410.html, robots.txt, favicon.ico, apple-app-site-association, assetlinks.json, security.txt]}
