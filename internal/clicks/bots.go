package clicks

import (
	"bytes"

	"hopring/internal/clicks/botlist"
)

var (
	// What a bot adds to a browser's agent, and an app does not.
	signatures = marks{"http:", "https:", "mailto:", "like gecko; ", "(compatible)"}
	// The browsers that call themselves "compatible".
	compatibles = marks{"msie", "konqueror"}
	webViews    = marks{"; wv)", "version/4.0 chrome/", "fban/", "fb_iab", "instagram ", "micromessenger"}
	// What browsers that have no family here still say.
	engines = marks{"gecko", "khtml", "webkit", "^links", "^elinks"}
	// What tells of a bot even on a phone.
	sureWords = marks{"bot/", "bot;", "bot)", "bot-", "bot.", "bot$", "crawl", "spider", "headless", "preview", "www.", "google-", "-google"}
	// Words that an app's name may hold. isbot writes most of them in ways that botlist leaves out.
	looseWords = marks{"bot", "scan", "scrap", "fetch", "check", "monitor", "http", "google", "ms-office"}
)

// isBot judges an agent, given as sent and in lower case, and may overwrite both. The lists hold
// words that also name phones, carriers and apps, so less of them applies where those appear.
func isBot(agent Agent, sent, text []byte) bool {
	_, claim, compatible := bytes.Cut(text, []byte("compatible;"))
	switch device := Devices[agent.Device].Name; {
	case signatures.in(text), compatible && !compatibles.in(claim):
		return true
	case inApp(agent, text):
		return false
	case device != "" && device != "Desktop", has(text, " electron/"):
		from, to := model(text)
		clear(sent[from:to])
		clear(text[from:to])
		return botlist.Names().In(sent) || sureWords.in(text)
	case agent.Browser == 0 && (agent.System == 0 || !engines.in(text)):
		return true // scripts and libraries are too many to list, but they name no browser
	}
	// Every toolbar adds its name to Internet Explorer's agent.
	wordsApply := Browsers[agent.Browser].Name != "Internet Explorer"
	return botlist.Names().In(sent) || sureWords.in(text) || looseWords.in(text) || wordsApply && botlist.Words().In(text)
}

// inApp knows an app's own browser. On iOS that has Safari's agent without its name or its version.
func inApp(agent Agent, text []byte) bool {
	if has(text, "applewebkit") && has(text, " mobile/") {
		if !has(text, "safari") || Browsers[agent.Browser].Name == "Safari" && !has(text, "version/") {
			return true
		}
	}
	return webViews.in(text)
}

// model finds where a device names itself: the first comment, up to the end of its build.
func model(text []byte) (from, to int) {
	from = bytes.IndexByte(text, '(') + 1
	comment := text[from : from+max(0, bytes.IndexByte(text[from:], ')'))]
	if _, build, found := bytes.Cut(comment, []byte("build/")); found {
		_, rest, _ := bytes.Cut(build, []byte(";"))
		return from, from + len(comment) - len(rest)
	}
	return from, from + len(comment)
}
