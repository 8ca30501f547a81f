package importer

import (
	"regexp"
	"slices"
	"strings"
)

// passwordFlags are the headers that only say whether there is one.
var passwordFlags = []string{"haspassword", "passwordprotected", "ispasswordprotected", "protected", "isprotected"}

var (
	bcryptHash = regexp.MustCompile(`^\$2[aby]\$\d\d\$`)
	otherHash  = regexp.MustCompile(`^(\$[\w-]+\$|(pbkdf2|scrypt|sha\d+|md5)\w*[$:]).{16}`)
	digest     = regexp.MustCompile(`^([[:xdigit:]]{32}|[[:xdigit:]]{40}|[[:xdigit:]]{64})$`)
	// standIn is what files have in a password's place, which anybody could guess. Spreadsheets translate true and false.
	standIn = regexp.MustCompile(`(?i)^[^\pL\pN]*(x*|redacted|hidden|masked|filtered|protected|set|enabled|disabled|` +
		`wahr|falsch|ja|nein|vrai|faux|oui|non|verdadero|verdadeiro|vero|falso|sí|si|sim|waar|onwaar|истина|ложь)[^\pL\pN]*$`)
)

// password returns a link's password or its hash. No message of its own has the text of a cell.
func (c *cells) password() (plain, hash string) {
	found, flagged := "", -1
	for _, i := range c.all(password) {
		text, name := c.trimmed(i), c.member(i)
		holds := c.pass.mapped[password] != "" && !slices.Contains(passwordFlags, name) || name == "password" || name == "passcode"
		quoted := i < len(c.quoted) && c.quoted[i]
		if quoted {
			text = c.column(i)
		}
		_, notBool := parseBool(text)
		switch {
		case text == "":
			continue
		case bcryptHash.MatchString(text):
		case otherHash.MatchString(text), name == "passwordhash" && isSet(text):
			c.refuse(password, i, "a password whose hash is not bcrypt's, and so cannot be checked here")
		case holds && quoted && c.clear:
		// JSON has null for none, so there a password may be spelled like nothing, as "never" is.
		case !isSet(text) && (!c.json || !holds || text == "false" || text == "0"):
			continue
		case !holds || notBool == nil || isNull(text) || standIn.MatchString(text) || c.json && !quoted && strings.ContainsAny(text[:1], "[{"):
			flagged = i
			continue
		case !c.json && lostCode.MatchString(text):
			c.refuse(password, i, "a password that a spreadsheet has changed")
		case digest.MatchString(text) && c.pass.mapped[password] == "":
			c.refuse(password, i, "a password that looks like a digest; if it is the password itself, name its column as in --map password=password")
		}
		if found != "" && found != text {
			c.refuse(password, i, "two passwords")
		}
		found = text
	}
	if found == "" && flagged >= 0 {
		c.refuse(password, flagged, "a password that the file does not hold; put it, or its bcrypt hash, in a column named password")
	}
	if bcryptHash.MatchString(found) {
		return "", found
	}
	return found, ""
}
