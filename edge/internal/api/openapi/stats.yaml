paths:
  /api/v1/urls/{code}/stats:
    get:
      operationId: getStats
      summary: A link's clicks
      description: The range is widened to whole hours. Answers 501 on a node that keeps no statistics.
      parameters:
        - $ref: "#/components/parameters/Code"
        - $ref: "#/components/parameters/Domain"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/TimeZone"
        - $ref: "#/components/parameters/StatsFormat"
        - $ref: "#/components/parameters/StatsInterval"
      responses:
        "200":
          description: The statistics.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stats"}
            text/csv:
              schema: {$ref: "#/components/schemas/StatsTable"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/stats:
    get:
      operationId: getTotals
      summary: The clicks of many links together
      description: >-
        Adds up the links that match now and are not deleted. A user gets only that user's links. The range is widened
        to whole hours. Answers 504 if that takes over 45 s, and 501 on a node that keeps no statistics. A total is never
        a sample. On Cassandra, a create that got 503 or an edit whose node was killed can leave its link counted wrongly
        until `hopring store reindex`.
      parameters:
        - name: tag
          in: query
          description: Only links that have every one of these.
          schema: {type: array, items: {type: string}}
        - name: owner
          in: query
          description: Only this owner's links.
          schema: {type: string}
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/TimeZone"
        - $ref: "#/components/parameters/StatsFormat"
        - $ref: "#/components/parameters/StatsInterval"
      responses:
        "200":
          description: The totals.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Totals"}
            text/csv:
              schema: {$ref: "#/components/schemas/StatsTable"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/stats/top:
    get:
      operationId: getTopLinks
      summary: The most clicked links
      description: >-
        A user sees only that user's links. The range is widened to whole days. Answers 501
        on a node that keeps no statistics.
      parameters:
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/TimeZone"
        - $ref: "#/components/parameters/StatsFormat"
        - name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 100, default: 10}
        - $ref: "#/components/parameters/DomainFilter"
        - name: code
          in: query
          description: Ranks only the links with these codes, on `domain` or else the default one. Those without clicks are left out, as in any ranking.
          schema: {type: array, maxItems: 50, items: {type: string}}
      responses:
        "200":
          description: The links, most clicked first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TopLinks"}
            text/csv:
              schema: {type: string, description: "A row for each link: code, domain, short_url, long_url, title, clicks, from, to, partial, missing_regions."}
        default: {$ref: "#/components/responses/Problem"}
components:
  parameters:
    From:
      name: from
      in: query
      description: An RFC 3339 time, or a date in `tz`. By default 30 days before `to`.
      schema: {type: string}
    To:
      name: to
      in: query
      description: An RFC 3339 time, which is left out, or a date in `tz`, which is included. By default now.
      schema: {type: string}
    TimeZone:
      name: tz
      in: query
      description: The IANA name of the zone in which days begin, dates are read and times are given. By default UTC.
      schema: {type: string, examples: [Europe/Berlin]}
    StatsFormat:
      name: format
      in: query
      schema: {$ref: "#/components/schemas/StatsFormat"}
    StatsInterval:
      name: interval
      in: query
      description: The step of `series`. A range may have 20,000 steps.
      schema: {$ref: "#/components/schemas/Interval"}
  schemas:
    StatsFormat: {type: string, enum: [json, csv], default: json}
    TimeZone: {type: string, description: "The request's `tz`, if it had one."}
    LateMinutes:
      type: integer
      description: >-
        How long after midnight each day begins. Clicks are kept by the hour in UTC, so it is 30 in
        Asia/Kolkata. Absent in a zone that is on the whole hour.
    StatsTable:
      type: string
      description: The columns kind, name and count, with a row for each figure of the JSON answer.
    Totals:
      type: object
      required: [links, from, to, interval, clicks, bot_clicks, series, countries, browsers, systems, devices, referrers]
      properties:
        tags: {type: array, items: {type: string}}
        owner: {type: string}
        domain: {$ref: "#/components/schemas/DomainName"}
        links: {type: integer, description: "How many links match, with or without clicks."}
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        tz: {$ref: "#/components/schemas/TimeZone"}
        late_minutes: {$ref: "#/components/schemas/LateMinutes"}
        interval: {$ref: "#/components/schemas/Interval"}
        clicks: {type: integer, description: By people. Imported clicks are left out.}
        bot_clicks: {type: integer}
        series: {type: array, items: {$ref: "#/components/schemas/Point"}}
        countries: {$ref: "#/components/schemas/Breakdown"}
        browsers: {$ref: "#/components/schemas/Breakdown"}
        systems: {$ref: "#/components/schemas/Breakdown"}
        devices: {$ref: "#/components/schemas/Breakdown"}
        referrers: {$ref: "#/components/schemas/Breakdown"}
        missing_regions: {$ref: "#/components/schemas/MissingRegions"}
    Breakdown:
      type: object
      description: >-
        Clicks by name, adding up to `clicks`. `unknown` and `direct` stand for no value, and `other` for the rarest of
        too many. An answer has up to 1,000 referrers, and the store keeps 256 for a link in an hour.
      additionalProperties: {type: integer}
    Stats:
      type: object
      required: [code, from, to, interval, clicks, bot_clicks, imported_clicks, series, countries, browsers, systems, devices, referrers]
      properties:
        code: {type: string}
        domain: {$ref: "#/components/schemas/DomainName"}
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        tz: {$ref: "#/components/schemas/TimeZone"}
        late_minutes: {$ref: "#/components/schemas/LateMinutes"}
        interval: {$ref: "#/components/schemas/Interval"}
        clicks: {type: integer, description: By people.}
        bot_clicks: {type: integer, description: "By crawlers, previews and scripts. They are in no other figure."}
        imported_clicks: {type: integer, description: "The total brought from another shortener. It has no dates, and is in no other figure."}
        series:
          type: array
          description: Every hour or day of the range, oldest first.
          items: {$ref: "#/components/schemas/Point"}
        countries: {$ref: "#/components/schemas/Breakdown"}
        browsers: {$ref: "#/components/schemas/Breakdown"}
        systems: {$ref: "#/components/schemas/Breakdown"}
        devices: {$ref: "#/components/schemas/Breakdown"}
        referrers: {$ref: "#/components/schemas/Breakdown"}
        destinations: {$ref: "#/components/schemas/Breakdown", description: "By URL, if the link chooses among several or once did. Clicks from while it had one destination, or for a URL that is not among the last 8 KiB that edits removed, count as `other`."}
        missing_regions: {$ref: "#/components/schemas/MissingRegions"}
    TopLinks:
      type: object
      required: [from, to, links, partial]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        tz: {$ref: "#/components/schemas/TimeZone"}
        late_minutes: {$ref: "#/components/schemas/LateMinutes"}
        partial:
          type: boolean
          description: >-
            The user has more than 2,000 links, so only the newest 2,000 were ranked, with any that
            are among the 500 most clicked of all.
        links:
          type: array
          items: {$ref: "#/components/schemas/TopLink"}
        missing_regions: {$ref: "#/components/schemas/MissingRegions"}
    MissingRegions:
      type: array
      description: The regions whose clicks could not be read. Some or all of their clicks are left out. Absent if there are none.
      items: {type: string}
    TopLink:
      type: object
      required: [code, short_url, long_url, title, clicks]
      properties:
        code: {type: string}
        domain: {$ref: "#/components/schemas/DomainName"}
        short_url: {type: string}
        long_url: {type: string}
        title: {type: string}
        clicks: {type: integer}
    Point:
      type: object
      required: [time, clicks]
      properties:
        time: {type: string, format: date-time}
        clicks: {type: integer}
    Interval: {type: string, enum: [hour, day], default: day}
