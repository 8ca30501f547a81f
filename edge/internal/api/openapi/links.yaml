paths:
  /api/v1/urls:
    post:
      operationId: createLink
      summary: Create a link
      description: >-
        The key may be left out on a node that runs with --allow-anonymous. Such a link cannot use the strategy hash.
      security: [{key: []}, {}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewLink"}
      responses:
        "201": {$ref: "#/components/responses/Link"}
        "409":
          $ref: "#/components/responses/Problem"
          description: >-
            The alias is taken, or once was. One of seven letters and digits also counts as taken if it lies in a block
            of codes that is set aside for generated links.
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listLinks
      summary: List links, newest first, or search them
      description: A user gets only its owner's links. An admin gets everyone's unless it names an owner.
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - {name: cursor, in: query, schema: {type: string}, description: The next_cursor of the page before.}
        - {name: owner, in: query, schema: {type: string}}
        - {name: tag, in: query, schema: {type: string}, description: Repeat it for links that have all of several.}
        - {name: prefix, in: query, schema: {type: string}, description: "Only aliases that start with this, in order of code."}
        - name: q
          in: query
          schema: {type: string}
          description: >-
            A code, a short URL, the start of an alias, or words that must all be in a link's title, alias, tags or
            destinations, in any case. It may hold tag:NAME and host:NAME. The link with that code comes first, then
            such aliases, and then the rest, roughly the latest written first. Words match whole, with or without
            accents, and SpringSale counts as two words too. In Chinese, Japanese, Korean, Thai, Lao, Khmer and Burmese
            any part of a word matches. Put a tag with spaces in double quotes, and double a quote within them. Beyond
            their hosts, only the first 200 words of a link's destinations are searched. A link that is edited while you
            page may be passed over.
        - {name: host, in: query, schema: {type: string}, description: "Only links with a destination on this host, or on one below it."}
        - $ref: "#/components/parameters/HealthFilter"
        - $ref: "#/components/parameters/DomainFilter"
      responses:
        "200":
          description: A page. It may be short, or even empty, without being the last.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LinkPage"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/batch:
    post:
      operationId: createLinks
      summary: Create up to 1,000 links
      description: >-
        Each is made or refused on its own, and of two with one alias the first gets it. Rate limits count the batch as
        its size. If time runs out, the links that were not tried get 503.
      security: [{key: []}, {}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Batch"}
      responses:
        "200":
          description: A result for each link, in order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BatchResults"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/urls/{code}:
    parameters:
      - $ref: "#/components/parameters/Code"
      - $ref: "#/components/parameters/Domain"
    get:
      operationId: getLink
      summary: Read a link
      description: A deleted link, or another owner's, answers 404 as an unknown one does.
      responses:
        "200": {$ref: "#/components/responses/Link"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: editLink
      summary: Edit, disable or enable a link
      parameters:
        - $ref: "#/components/parameters/IfMatch"
      requestBody:
        required: true
        content:
          application/merge-patch+json:
            schema: {$ref: "#/components/schemas/LinkPatch"}
          application/json:
            schema: {$ref: "#/components/schemas/LinkPatch"}
      responses:
        "200": {$ref: "#/components/responses/Link"}
        "409":
          $ref: "#/components/responses/Problem"
          description: The link has expired and lost its destination, so reviving it takes both long_url and expires_at.
        "412":
          $ref: "#/components/responses/Problem"
          description: The link has changed.
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteLink
      summary: Delete a link for good
      parameters:
        - $ref: "#/components/parameters/IfMatch"
      responses:
        "204": {description: "Deleted, now or earlier."}
        "412":
          $ref: "#/components/responses/Problem"
          description: The link has changed.
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/urls/{code}/qr:
    get:
      operationId: getQRCode
      summary: The short URL as a QR code
      parameters:
        - $ref: "#/components/parameters/Code"
        - $ref: "#/components/parameters/Domain"
        - {name: format, in: query, schema: {$ref: "#/components/schemas/QRFormat"}}
        - {name: size, in: query, description: Width and height in pixels., schema: {type: integer, minimum: 64, maximum: 2048, default: 512}}
      responses:
        "200":
          description: Black on white, with its border.
          content: {image/png: {}, image/svg+xml: {}}
        default: {$ref: "#/components/responses/Problem"}
components:
  parameters:
    IfMatch:
      name: If-Match
      in: header
      description: An ETag. The request fails if the link has changed since.
      schema: {type: string}
  responses:
    Link:
      description: The link.
      headers:
        ETag: {required: true, description: "The link's version, in quotes.", schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Link"}
  schemas:
    Link:
      type: object
      required: [code, short_url, long_url, created_at, expires_at, disabled, redirect_status, title, tags, forward_query, version, owner]
      properties:
        code: {type: string}
        domain: {$ref: "#/components/schemas/DomainName", description: Left out while the installation has only the default domain.}
        blocked: {$ref: "#/components/schemas/Blocked"}
        domain_removed: {const: true, description: Present while the link answers 410 because its domain is removed.}
        short_url: {type: string, format: uri}
        long_url: {type: string, description: "Empty once the link has expired, and any grace is over."}
        created_at: {type: string, format: date-time}
        expires_at: {type: [string, "null"], format: date-time}
        disabled: {type: boolean}
        redirect_status: {$ref: "#/components/schemas/RedirectStatus"}
        title: {type: string}
        tags: {type: array, items: {type: string}}
        forward_query: {type: boolean}
        version: {type: integer, minimum: 1}
        owner: {type: string}
        updated_at: {type: string, format: date-time, description: When this version was written.}
        updated_by: {type: string, description: "The id of the key that wrote it, if that is known."}
        updated_by_name: {type: string, description: "That key's name, if it has one."}
        expired: {const: true, description: Present once the expiry has passed.}
        locked: {type: boolean, description: Only an admin can change a locked link.}
        rules: {$ref: "#/components/schemas/Rules"}
        split: {$ref: "#/components/schemas/Split"}
        nearest: {$ref: "#/components/schemas/Nearest"}
        starts_at: {type: string, format: date-time}
        max_clicks: {type: integer, minimum: 1}
        clicks: {$ref: "#/components/schemas/EventClicks"}
        clicks_left: {type: integer, minimum: 0, description: "Where one link with a limit is read or edited. Clicks that nodes have claimed ahead count as used."}
        fallback_url: {type: string}
        has_password: {type: boolean, description: Left out if it is false.}
        forward_path: {type: boolean, description: Left out if it is false.}
        deleted: {const: true, description: "Present in a deleted link's history, and where a repeated create finds that its link has been deleted since."}
        existed: {type: boolean, description: "True where a create by hash found this link, and left it as it is."}
        differs: {type: array, items: {type: string}, description: "With existed, the fields that are not as they were asked for."}
    NewLink:
      type: object
      description: Null means not given.
      required: [long_url]
      additionalProperties: false
      properties:
        long_url: &long_url
          type: string
          minLength: 1
          description: >-
            At most 8,192 bytes, once percent-encoded. Its scheme must be in the node's --allow-scheme, and is never
            javascript, vbscript, data or blob. Control characters, a user name before the host, and a blocked host are
            refused. It may be another of the installation's links only once there is an added domain, and on the link's
            own domain only if that link exists. If two requests close a loop together, one or both get 409 and leave
            their link disabled.
          examples: ["https://example.com/"]
        custom_alias:
          type: [string, "null"]
          minLength: 1
          maxLength: 128
          description: >-
            Letters and digits of any script, - and _, and between them . and /. It is stored in Unicode NFC. Its first
            segment may not be admin, api, console, favicon.ico, healthz, login, metrics, readyz or robots.txt, in any
            case. Below a link that forwards paths, only that link's owner or an admin may make one.
        expires_at: &expires_at {type: [string, "null"], format: date-time, description: "In the future, with a zone."}
        redirect_status: &redirect_status {oneOf: [{$ref: "#/components/schemas/RedirectStatus"}, {type: "null"}], description: 302 unless given.}
        title: &title {type: [string, "null"], maxLength: 512}
        tags: &tags {type: [array, "null"], maxItems: 20, items: {type: string, minLength: 1, maxLength: 64}}
        forward_query: &forward_query {type: [boolean, "null"], description: "Adds the visitor's query parameters to the destination, whose own parameters win."}
        rules: &rules {oneOf: [{$ref: "#/components/schemas/Rules"}, {type: "null"}]}
        split: &split {oneOf: [{$ref: "#/components/schemas/Split"}, {type: "null"}]}
        nearest: &nearest {oneOf: [{$ref: "#/components/schemas/Nearest"}, {type: "null"}]}
        starts_at: &starts_at {type: [string, "null"], format: date-time, description: "With a zone, and before the expiry. Until then the link answers 403."}
        max_clicks: &max_clicks {type: [integer, "null"], minimum: 1, maximum: 1000000000000000, description: "After so many people, the link answers 410. Only clicks made while it had a limit count. Bots get a page with a button instead."}
        fallback_url: &fallback_url {type: [string, "null"], description: "Where visitors go before the start, and after the expiry or the last click. It needs no password, and counts no click. A disabled link has none."}
        password: &password {type: [string, "null"], minLength: 1, writeOnly: true, description: "At most 72 bytes. A visit gets a form, which posts `password` to the short URL and gets 303 or 403."}
        forward_path: &forward_path {type: [boolean, "null"], description: "Adds what follows the code in a visit's path to the destination. The longest code that matches wins, and a path with a .. segment gets 400."}
        domain: {type: [string, "null"], description: "The link's domain, in any script. By default that of the base URL."}
        strategy:
          oneOf: [{$ref: "#/components/schemas/Strategy"}, {type: "null"}]
          description: >-
            How the code is made. The default, range, gives 7 characters, which can be found by scanning. random gives
            12, for private links, and snowflake 11 that sort by time. hash gives 10, which nobody else can work out:
            the same owner, URL and rules get the same link, unless it has a password or a limit. Once that link has
            expired, been deleted or been pointed elsewhere, the URL gets a new one, up to 100 times.
    WholeLink:
      type: object
      description: A field that is missing or null gets its default.
      required: [long_url]
      additionalProperties: false
      properties:
        long_url: *long_url
        expires_at: *expires_at
        disabled: {type: [boolean, "null"]}
        redirect_status: *redirect_status
        title: *title
        tags: *tags
        forward_query: *forward_query
        rules: *rules
        split: *split
        nearest: *nearest
        starts_at: *starts_at
        max_clicks: *max_clicks
        fallback_url: *fallback_url
        password: *password
        forward_path: *forward_path
    LinkPatch:
      type: object
      description: A JSON merge patch. Null restores a field's default, and a list is replaced whole.
      additionalProperties: false
      properties:
        long_url: *long_url
        expires_at: *expires_at
        disabled: {type: [boolean, "null"]}
        locked: {type: [boolean, "null"], description: "Admins only. Without it, an admin's disabling of another owner's link locks it, and enabling unlocks it."}
        owner: {type: string, minLength: 1, description: "Admins only. The link moves with its history and its statistics."}
        redirect_status: *redirect_status
        title: *title
        tags: *tags
        forward_query: *forward_query
        rules: *rules
        split: *split
        nearest: *nearest
        starts_at: *starts_at
        max_clicks: *max_clicks
        fallback_url: *fallback_url
        password: *password
        forward_path: *forward_path
    LinkPage:
      type: object
      required: [urls, next_cursor]
      properties:
        urls: {type: array, items: {$ref: "#/components/schemas/Link"}}
        next_cursor: {type: string, description: Empty on the last page.}
        indexing: {type: boolean, description: "Set while a search goes through the links one by one, and so may take many pages."}
    Batch:
      type: object
      required: [urls]
      additionalProperties: false
      properties:
        urls: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/NewLink"}}
    BatchResult:
      type: object
      required: [status]
      description: What a single create would have answered, which is a link or an error.
      properties:
        status: {type: integer}
        link: {$ref: "#/components/schemas/Link"}
        error: {$ref: "#/components/schemas/Problem"}
    BatchResults:
      type: object
      required: [results]
      properties:
        results:
          type: array
          items: {$ref: "#/components/schemas/BatchResult"}
    RedirectStatus:
      type: integer
      enum: [301, 302, 307, 308]
      description: >-
        A browser may keep a 301 or a 308 for a minute, unless the answer depends on the visitor. A 307 or a 308 also
        redirects POST and other methods, which the others answer with 405.
    Strategy: {type: string, enum: [range, random, hash, snowflake]}
    QRFormat: {type: string, enum: [png, svg], default: png}
