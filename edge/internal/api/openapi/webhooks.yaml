paths:
  /api/v1/webhooks:
    post:
      operationId: createWebhook
      summary: Have events sent to a URL
      description: >-
        Each event from now on is a POST of one Event, signed as Standard Webhooks specifies. Its webhook-id is the same
        in every attempt. Up to 16 are in flight, so they may arrive out of order. Only a 2xx within 10 s counts, and no
        redirect is followed. A failed event is sent again after pauses that double from 2 s to an hour, and is dropped once it
        is 3 days old and has failed for over an hour. Others go on meanwhile, until 256 are waiting so. A receiver that fails them all gets one at a time, at most
        5 minutes apart. While the delivering node is writing links, it sends at most 500 events a second for each of its cores.
        Retry-After holds all back, for up to an hour, and 410 pauses the webhook.
        So does the end of the key that made it or last resumed it, or for someone who signed in, an admin's ending their sessions.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewWebhook"}
      responses:
        "201":
          description: The webhook. Its secret is never shown again.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Webhook", required: [secret]}
        "409": {$ref: "#/components/responses/Problem", description: "The owner has 10 already, all users together have 1,000, or a node of the ring lacks events."}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listWebhooks
      summary: List webhooks, newest first
      responses:
        "200":
          description: Those of the key's owner, or all for a key that sees every owner's links.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/WebhookList"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/webhooks/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getWebhook
      summary: Read a webhook, and how its deliveries are going
      responses:
        "200":
          description: The webhook. Its state and counts are a second or two behind.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Webhook"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: editWebhook
      summary: Change, pause or resume a webhook, or rotate its secret
      description: A change holds for the events that are waiting too, and they are tried at once.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/WebhookPatch"}
      responses:
        "200":
          description: The webhook, with its secret if that is new.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Webhook"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteWebhook
      summary: Remove a webhook, with its attempts and the events that wait for it
      responses:
        "204": {description: Deliveries stop within a second or two.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/webhooks/{id}/test:
    post:
      operationId: testWebhook
      summary: Send one event of the type webhook.test, also to a paused webhook
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The attempt, whether or not it succeeded. It is not repeated.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Attempt"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/webhooks/{id}/attempts:
    get:
      operationId: listWebhookAttempts
      summary: List a webhook's latest attempts, newest first
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The last 50 that failed and the last 50 that did not.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AttemptList"}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    NewWebhook:
      type: object
      additionalProperties: false
      required: [url]
      properties:
        url: {$ref: "#/components/schemas/ReceiverURL"}
        events: {$ref: "#/components/schemas/WebhookEvents"}
    WebhookPatch:
      type: object
      additionalProperties: false
      properties:
        url: {$ref: "#/components/schemas/ReceiverURL"}
        events: {$ref: "#/components/schemas/WebhookEvents"}
        paused: {type: boolean, description: Events wait while it is paused.}
        rotate_secret: {type: boolean, description: "For a day, deliveries have a second signature under the secret before."}
    ReceiverURL:
      type: string
      maxLength: 2048
      description: >-
        An http or https URL at a public address, or at one that --allow-outgoing lists. A user and password in it are sent as
        Basic authentication. It is stored encrypted, and shown only to its owner's keys that may write.
    WebhookEvents: {type: array, items: {$ref: "#/components/schemas/EventType"}, description: "The types to send, or none for all."}
    Webhook:
      type: object
      required: [id, origin, events, owner, all_owners, created_at, state, delivered, dropped]
      properties:
        id: {type: string}
        secret: {type: string, pattern: ^whsec_, description: Only in the answer that makes it.}
        url: {$ref: "#/components/schemas/ReceiverURL"}
        origin: {type: string, description: "The URL's scheme, host and port."}
        events: {$ref: "#/components/schemas/WebhookEvents"}
        owner: {type: string}
        all_owners: {type: boolean, description: "An admin made it, so it gets the events of every owner's links."}
        created_at: {type: string, format: date-time}
        state: {$ref: "#/components/schemas/WebhookState"}
        reason: {type: string, description: "Why it is failing, or why hopring has paused it."}
        waiting_since: {type: string, format: date-time, description: The time of the oldest event that is known to be waiting.}
        delivered: {type: integer}
        dropped: {type: integer, description: Events that were given up after 3 days.}
        lost_at: {type: string, format: date-time, description: "The last time that an event was dropped, or that any left the feed before they were read."}
    WebhookState: {type: string, enum: [active, failing, paused], description: It is failing while an event waits to be sent again.}
    WebhookList:
      type: object
      required: [webhooks]
      properties:
        webhooks: {type: array, items: {$ref: "#/components/schemas/Webhook"}}
    Attempt:
      type: object
      required: [at, event_id, event_type, number, milliseconds]
      properties:
        at: {type: string, format: date-time}
        event_id: {type: string, description: The webhook-id that was sent.}
        event_type: {type: string}
        number: {type: integer, description: "Counts the attempts at this event, from 1."}
        status: {type: integer, description: Absent if there was no answer.}
        milliseconds: {type: integer}
        error: {type: string, description: Absent if the receiver took the event. It never holds the answer's body.}
    AttemptList:
      type: object
      required: [attempts]
      properties:
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
