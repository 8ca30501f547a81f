// Webhooks, as internal/wire defines them.

interface Webhook {
  id: string;
  secret?: string;
  url?: string;
  origin: string;
  events: string[];
  owner: string;
  all_owners: boolean;
  state: "active" | "failing" | "paused";
  reason?: string;
  waiting_since?: string;
  delivered: number;
  dropped: number;
  lost_at?: string;
}

interface Attempt { at: string; event_id: string; event_type: string; number: number; status?: number; milliseconds: number; error?: string }
