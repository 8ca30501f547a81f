// The ring's documents, as internal/wire defines them. What the first release lacks is optional,
// since behind a load balancer it may be the one that answers.

interface RingStatus {
  node: string;
  agreed: boolean;
  members: RingMember[];
  dead: RingMember[];
  left?: RingMember[];
  hit_ratio?: number | null;
  differing_settings?: RingSetting[];
  settings_unknown?: string[];
  features?: { name: string; held_back_by: string[]; in_use: boolean | null }[];
  region?: string;
  regions?: RingRegion[];
  owners: number[];
}

interface RingRegion {
  name: string;
  state: "up" | "lagging" | "unreachable";
  error?: string;
  nodes: number;
  active: number;
  request_rate: number;
  journal_lag_seconds: number;
  round_trip_seconds: number;
  appender?: string;
  url?: string;
  differing_settings?: string[];
}

interface RingSetting { name: string; groups: string[][]; odd: string[] }

interface RingMember {
  name: string;
  state: "joining" | "active" | "leaving" | "dead" | "left";
  address: string;
  version: string;
  weight: number;
  next_weight?: number;
  slots: number;
  share: number;
  last_handover?: RingHandover;
  report: RingReport | null;
}

interface RingReport {
  request_rate: number;
  hit_ratio: number | null;
  cached_links: number;
  cache_bytes: number;
  cache_capacity: number;
  journal_lag_seconds: number;
  silent?: string[];
  handover?: RingHandover;
  url?: string;
  unreached_seeds?: { address: string; error: string }[];
}

interface RingHandover { waiting_for?: string; links: number; total: number }

interface RingPlan {
  members: { name: string; after: { weight: number; share: number } }[];
  moved_slots: number;
  least_slots?: number;
  moved_links: number | null;
  fits: boolean | null;
  owners: number[];
}
