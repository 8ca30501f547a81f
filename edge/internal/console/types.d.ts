// The API's documents, as internal/wire defines them. Only the type checker reads this file.

interface KeyTerms { all_owners?: boolean; expires_at?: string }

interface Me extends KeyTerms { id: string; name: string; role: "admin" | "user" | "viewer"; owner: string; base_url: string; read_only?: boolean; idempotent?: boolean; rules?: RuleTerms }

interface Change { id: string; at: string; by: { id: string; name: string }; action: string; target: string; detail?: string; unsure?: boolean }

/** A node of an earlier release gives none. */
interface RuleTerms { systems: string[]; devices: string[]; countries: boolean; positions: boolean }

interface Key extends KeyTerms { id: string; name: string; role: string; owner: string; key?: string; created_at: string; revoked: boolean }

/** An installation with one domain names none, nor does a node that has not been upgraded. */
interface LinkID { code: string; domain?: string }

interface Link extends LinkID {
  short_url: string;
  long_url: string;
  created_at: string;
  expires_at: string | null;
  disabled: boolean;
  domain_removed?: true;
  blocked?: Blocked;
  redirect_status: number;
  title: string;
  tags: string[];
  forward_query: boolean;
  version: number;
  owner: string;
  /** A node of an earlier release gives none of these five. */
  updated_at?: string;
  updated_by?: string;
  updated_by_name?: string;
  locked?: boolean;
  expired?: true;
  rules?: Rule[];
  split?: Share[];
  nearest?: Place[];
  starts_at?: string;
  max_clicks?: number;
  /** A list leaves it out. */
  clicks_left?: number;
  fallback_url?: string;
  has_password?: true;
  forward_path?: boolean;
}

interface Version extends Link { changed?: string[]; missing?: number }

/** Null removes a field. */
type LinkEdit = { [Name in keyof Link]?: Link[Name] | null } & { password?: string | null };

interface Rule { if: Conditions; long_url: string }

interface Conditions { country?: string[]; language?: string[]; system?: string[]; device?: string[]; query?: Record<string, string>; from?: string; until?: string }

interface Share { long_url: string; weight: number }

interface Place { long_url: string; lat: number; lon: number }

interface Blocked { url: string; host?: string; threats?: string[]; partly?: true }

interface Preview {
  outcome: string;
  long_url?: string;
  chosen_by?: string;
  index?: number;
  asks_password?: true;
  blocked?: Blocked;
  visitor: { country: string; language: string; system: string; device: string; lat?: number; lon?: number };
}

/** The answer to a create. With the hash strategy the link may be an earlier one, which is not as asked. */
interface MadeLink extends Link { deleted?: boolean; existed?: boolean; differs?: (keyof Link)[] }

interface LinkPage { urls: Link[]; next_cursor: string; indexing?: boolean }
interface Suggestion { kind: "alias" | "tag"; q: string }

/** The zone of some statistics, unless that is UTC. */
interface Clock { tz?: string; late_minutes?: number }

/** Those of one link, or the totals of many. */
interface Stats extends Clock {
  links?: number;
  interval: "hour" | "day";
  clicks: number;
  bot_clicks: number;
  imported_clicks?: number;
  series: { time: string; clicks: number }[];
  countries: Record<string, number>;
  browsers: Record<string, number>;
  systems: Record<string, number>;
  devices: Record<string, number>;
  referrers: Record<string, number>;
  destinations?: Record<string, number>;
  missing_regions?: string[];
}

interface TopLinks extends Clock {
  links: (LinkID & { short_url: string; long_url: string; title: string; clicks: number })[];
  partial: boolean;
  missing_regions?: string[];
}

interface DomainSettings { root_url: string; not_found_url: string; gone_url: string; ignore_case: boolean; owners: string[] }

interface Domain extends DomainSettings {
  name: string;
  host: string;
  display_name: string;
  base_url: string;
  state: "adding" | "active" | "removed";
  files: { name: string; bytes: number }[];
  dns?: DNSRecord;
  certificate?: Certificate;
}

interface DNSRecord { type: string; name: string; value: string }

interface Certificate { state: "pending" | "valid" | "failing" | "expired"; issuer?: string; expires_at?: string; next_order_at?: string; error?: string }

interface DomainList { domains: Domain[]; next_cursor: string }

/** What a page is given. Its signal ends when the visitor goes elsewhere. */
interface Visit { me: Me; query: URLSearchParams; signal: AbortSignal }

/** One click that puts a refusal right. Its form is then sent again, unless the mend leaves it. */
interface Mend { label: string; run: () => unknown; leaves?: boolean }

type Query = Record<string, string | string[]>;

type Child = Node | string | false | null | undefined | Child[];

type IconName = keyof typeof import("./static/icons.js").icons;
