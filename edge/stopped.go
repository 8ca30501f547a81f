package edge

import (
	"github.com/valyala/fasthttp"

	"hopring/edge/internal/core/stops"
)

// A stopped link gets one of these pages on every domain. A domain's gone_url or 410.html would hide
// why, and a visitor who has been sent a phishing link needs to know. None names the destination.
var (
	pageBlocked = newPage(fasthttp.StatusGone, "This link has been blocked", "It leads to a site that this service does not send visitors to.")

	// The gravest comes first. Google's rules ask that a warning be hedged, link to a page about its threat,
	// credit Google, and say that it may be wrong: developers.google.com/safe-browsing/reference/Appropriate.Usage
	warnings = [...]struct {
		threats stops.Threats
		page    page
	}{
		{stops.Malware | stops.HarmfulApplication, newWarning("This link may harm your device",
			"The site that it leads to is suspected of installing malicious software without your consent.",
			`<a href="https://developers.google.com/search/docs/monitor-debug/security/malware">malware at Google Search Central</a>`)},
		{stops.SocialEngineering, newWarning("This link may lead to a deceptive site",
			"The site is suspected of tricking people into installing software, or into giving away passwords, phone numbers or card details.",
			`<a href="https://www.antiphishing.org/">phishing at antiphishing.org</a>`)},
		{^stops.Threats(0), newWarning("This link may lead to harmful programs",
			"The site is suspected of tricking people into installing programs that, for example, change their home page or show extra ads.",
			`<a href="https://www.google.com/about/unwanted-software-policy.html">Google’s policy on unwanted software</a>`)},
	}
)

func newWarning(title, suspicion, more string) page {
	return newPage(fasthttp.StatusGone, "Warning: "+title, suspicion+` You have not been sent there.</p>
<p>Read more about `+more+`.</p>
<p><a href="https://developers.google.com/safe-browsing/v4/advisory">Advisory provided by Google</a>.
Google cannot guarantee that its information is complete and correct: some risky sites are missed, and some safe ones are flagged in error.`)
}

// stopPage returns nil for a destination to which visitors may be sent.
func (n *Node) stopPage(destination []byte) *page {
	if n.hostBlocked(destination) {
		return &pageBlocked
	}
	if threats := n.core.Stops().Threats(destination); threats != 0 {
		for i := range warnings {
			if warnings[i].threats&threats != 0 {
				return &warnings[i].page
			}
		}
	}
	return nil
}

// writeStop reports whether it has answered, as it does for a destination that is stopped.
func (n *Node) writeStop(ctx *fasthttp.RequestCtx, destination []byte) bool {
	p := n.stopPage(destination)
	if p != nil {
		p.write(ctx)
	}
	return p != nil
}

func (n *Node) blocked(destination []byte) bool { return n.stopPage(destination) != nil }

func (n *Node) hostBlocked(destination []byte) bool {
	return n.policy.blocklist.Load().Blocks(destination) || n.core.Stops().Blocks(destination)
}
