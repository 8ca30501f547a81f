// The API's documents, as internal/wire defines them. Only the type checker reads this file.

interface Me { id: string; name: string; role: "admin" | "user"; owner: string; base_url: string }

interface Key { id: string; name: string; role: string; owner: string; key?: string; created_at: string; revoked: boolean }

interface Link {
  code: string;
  short_url: string;
  long_url: string;
  created_at: string;
  expires_at: string | null;
  disabled: boolean;
  redirect_status: number;
  title: string;
  tags: string[];
  forward_query: boolean;
  version: number;
  owner: string;
}

/** The answer to a create. With the hash strategy the link may be an earlier one, which is not as asked. */
interface MadeLink extends Link { existed?: boolean; differs?: (keyof Link)[] }

interface LinkPage { urls: Link[]; next_cursor: string }

interface Stats {
  interval: "hour" | "day";
  clicks: number;
  bot_clicks: number;
  imported_clicks: number;
  series: { time: string; clicks: number }[];
  countries: Record<string, number>;
  browsers: Record<string, number>;
  systems: Record<string, number>;
  devices: Record<string, number>;
  referrers: Record<string, number>;
}

interface TopLinks {
  links: { code: string; short_url: string; long_url: string; title: string; clicks: number }[];
  partial: boolean;
}

/** What a page is given. Its signal ends when the visitor goes elsewhere. */
interface Visit { me: Me; query: URLSearchParams; signal: AbortSignal }

/** One click that puts a refusal right. Its form is then sent again, unless the mend leaves it. */
interface Mend { label: string; run: () => unknown; leaves?: boolean }

type Query = Record<string, string | string[]>;

type Child = Node | string | false | null | undefined | Child[];

type IconName = keyof typeof import("./static/icons.js").icons;
