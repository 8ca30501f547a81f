paths:
  /api/v1/blocklist:
    get:
      operationId: listBlockedHosts
      summary: List the blocked hosts, newest first (admins only)
      description: The hosts of the node's --blocklist file are only counted.
      parameters:
        - {name: q, in: query, description: "Part of a host or a note, or a host whose entries are wanted.", schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 50}}
        - {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string}}
      responses:
        "200":
          description: A page of the list.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BlocklistPage"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: blockHosts
      summary: Block hosts and their subdomains, and count the links that this stops (admins only)
      description: >-
        Within a second no node redirects to them, and no link to them can be made. The links are not edited, and redirect
        again once their host is unblocked. A host that is on the list keeps its note. One bad host refuses them all, as does
        a list without room for them (409); it holds about 300,000. After a 503 some may be blocked, and the request may be repeated.
      parameters:
        - {name: dry_run, in: query, description: Only count., schema: {type: boolean}}
        - {name: note, in: query, description: For a body that has none., schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Hosts"}
          text/plain:
            schema: {type: string, description: "A host on each line, or a hosts file, of at most 16 MiB."}
      responses:
        "200":
          description: The hosts are blocked, unless this was a dry run.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Blocking"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: unblockHosts
      summary: Unblock hosts (admins only)
      description: For many hosts, leave out the parameter and send a body as for blocking them.
      parameters:
        - {name: host, in: query, description: May be repeated., schema: {type: array, items: {type: string}}}
      responses:
        "200":
          description: The list has none of them now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Unblocking"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/blocklist/overrules:
    get:
      operationId: listOverrules
      summary: List the URLs for which Safe Browsing is overruled, newest first (admins only)
      parameters:
        - {name: q, in: query, description: Part of a URL or a note., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 50}}
        - {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string}}
      responses:
        "200":
          description: A page of the list.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BlocklistPage"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: overruleVerdict
      summary: Send visitors to exactly this URL, whatever Safe Browsing says of it now or later (admins only)
      description: A blocked host stays blocked.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Overrule"}
      responses:
        "204": {description: Safe Browsing is overruled.}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: withdrawOverrule
      summary: Heed Safe Browsing again for a URL (admins only)
      parameters:
        - {name: url, in: query, required: true, schema: {type: string}}
      responses:
        "204": {description: Any verdict on the URL counts again.}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Blocked:
      type: object
      description: >-
        Present while visitors are not sent to a destination, with either host or threats. Whoever shows threats to people
        must call them suspected, and add "Advisory provided by Google".
      required: [url]
      properties:
        url: {type: string, description: "The destination, or the first such one of a link that has several."}
        host: {type: string, description: The blocklist's entry.}
        threats: {type: array, items: {$ref: "#/components/schemas/Threat"}}
        partly: {const: true, description: "Present if the link has other destinations, which visitors still get."}
    Threat: {type: string, enum: [MALWARE, SOCIAL_ENGINEERING, UNWANTED_SOFTWARE, POTENTIALLY_HARMFUL_APPLICATION]}
    Hosts:
      type: object
      required: [hosts]
      additionalProperties: false
      properties:
        hosts: {type: array, minItems: 1, items: {type: string}, description: "Domains or IP addresses, without a port or a path."}
        note: {type: string, description: "Why, for admins. The links' owners do not see it."}
    Blocking:
      type: object
      required: [added, existing, links, exact, examples]
      properties:
        added: {type: integer, description: The hosts that were not on the list.}
        existing: {type: integer, description: Those that were.}
        links: {type: integer, description: "The links with any destination on any of the hosts, disabled ones included."}
        exact: {type: boolean, description: "False if there may be more. A count ends after 5 s or 100,000 links, or when the store fails."}
        examples: {type: array, items: {type: string}, description: The short URLs of up to five of them.}
    Unblocking:
      type: object
      required: [removed, absent, still_blocked]
      properties:
        removed: {type: integer}
        absent: {type: integer, description: The hosts that were not on the list.}
        still_blocked: {type: array, items: {$ref: "#/components/schemas/Cover"}, description: Up to 100 of the hosts that another entry covers.}
    Cover:
      type: object
      required: [host, by]
      properties:
        host: {type: string}
        by: {type: string, description: The entry that blocks it.}
        in_file: {const: true, description: Present if that is in the node's --blocklist file.}
    BlocklistPage:
      type: object
      required: [entries, next_cursor, total, in_file, flagged]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/BlocklistEntry"}}
        next_cursor: {type: string, description: Empty on the last page.}
        total: {type: integer, description: "The entries that match, on all pages."}
        in_file: {type: integer, description: The hosts in the node's --blocklist file.}
        flagged: {type: integer, description: The destinations on which Safe Browsing has a verdict.}
    BlocklistEntry:
      type: object
      required: [note, by, created_at]
      properties:
        host: {type: string, description: In ASCII. An overrule has url instead.}
        url: {type: string}
        note: {type: string}
        by: {type: string, description: The id of the admin's key.}
        by_name: {type: string}
        created_at: {type: string, format: date-time}
    Overrule:
      type: object
      required: [url]
      additionalProperties: false
      properties:
        url: {type: string, description: "As in a link's blocked.url."}
        note: {type: string}
