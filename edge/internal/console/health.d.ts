// What the link checker adds to the API's documents.

interface Health { state: "ok" | "failing" | "broken" | "unknown"; checked_at: string; url?: string; cause?: string; failing_since?: string }

interface Link { health?: Health }

interface Me { checks_links?: true }
