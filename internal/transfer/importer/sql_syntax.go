package importer

import (
	"encoding/hex"
	"strings"
)

// A token is a piece of MySQL's SQL. Its kind is one of the constants, or a sign such as ( or ;.
type token struct {
	kind byte
	line int
	text string
}

const (
	endOfText  = 0
	bareWord   = 'w' // a keyword, a name or a number
	quotedName = '`'
	literal    = '\''
)

func (t token) is(word string) bool { return t.kind == bareWord && strings.EqualFold(t.text, word) }

// isName includes a literal, since mysqldump --compatible=ansi puts names in double quotes.
func (t token) isName() bool { return t.kind == bareWord || t.kind == quotedName || t.kind == literal }

func isWordByte(b byte) bool {
	return b == '_' || b == '$' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

func (s *scanner) sqlToken() token {
	s.skipSQLSpace()
	t := token{line: s.line}
	s.text = s.text[:0]
	switch b := s.next(); {
	case b == '\'' || b == '"' || b == '`':
		if t.kind = literal; b == '`' {
			t.kind = quotedName
		}
		if !s.sqlQuoted(b) {
			t.kind, s.err = endOfText, s.cutShort(t.line, "quoted text")
		}
	case isWordByte(b):
		for s.keep(b); s.atByte(isWordByte); {
			s.keep(s.next())
		}
		t.kind = bareWord
	case b == 0 && s.err == nil:
		t.kind = ' ' // a NUL is not the end
	default:
		t.kind = b
	}
	t.text = string(s.text)
	return t
}

// skipSQLSpace also skips comments. MySQL runs what is in /*!40103 ... */, so that is read.
func (s *scanner) skipSQLSpace() {
	for {
		s.skipWhile(isSpace)
		switch ahead := s.peek(3); {
		case len(ahead) == 0 || !strings.ContainsRune("#-/*", rune(ahead[0])) && string(ahead) != "\ufeff":
			return
		case ahead[0] == '#', string(ahead) == "--", len(ahead) == 3 && string(ahead[:2]) == "--" && isSpace(ahead[2]):
			s.skipLine()
		case s.skip("/*!"):
			s.skipWhile(func(b byte) bool { return '0' <= b && b <= '9' })
		case s.skip("/*"):
			s.skipSQLComment()
		case !s.skip("*/") && !s.skip("\ufeff"):
			return
		}
	}
}

func (s *scanner) skipSQLComment() {
	for line := s.line; !s.skip("*/"); s.next() {
		if s.err != nil {
			s.err = s.cutShort(line, "comment")
			return
		}
	}
}

var sqlEscapes = map[byte]byte{'0': 0, 'b': '\b', 'n': '\n', 'r': '\r', 't': '\t', 'Z': 0x1a}

// sqlQuoted reads up to a closing quote, and reports whether there is one.
func (s *scanner) sqlQuoted(quote byte) bool {
	for {
		b := s.next()
		switch {
		case b == 0 && s.err != nil:
			return false
		case b == quote && !s.skip(string(rune(quote))):
			return true
		case b == '\\' && quote != '`':
			b = s.next()
			if meant, special := sqlEscapes[b]; special {
				b = meant
			} else if b == '%' || b == '_' {
				s.keep('\\')
			}
		}
		s.keep(b)
	}
}

// sqlValue returns the text of a constant, and false for any other expression. NULL is empty.
func sqlValue(tokens []token) (string, bool) {
	if len(tokens) > 1 && tokens[0].kind == bareWord && (tokens[0].text[0] == '_' || tokens[0].is("n")) {
		tokens = tokens[1:] // the name of a character set
	}
	var shape, text strings.Builder
	for _, t := range tokens {
		shape.WriteByte(t.kind)
		if t.kind == '-' || t.kind == '.' {
			text.WriteByte(t.kind)
		}
		text.WriteString(t.text)
	}
	switch shape, text := shape.String(), text.String(); {
	case shape == "'":
		return text, true
	case shape == "w" && tokens[0].is("null"):
		return "", true
	case shape == "w" && strings.HasPrefix(text, "0x"):
		return fromHex(text[2:])
	case shape == "w'" && tokens[0].is("x"), shape == "w(')" && tokens[0].is("unhex"):
		return fromHex(text[len(tokens[0].text):])
	default:
		return text, text != "" && strings.Trim(shape, "w-.") == "" && strings.Trim(text, "-.0123456789") == ""
	}
}

func fromHex(digits string) (string, bool) {
	data, err := hex.DecodeString(digits)
	return string(data), err == nil
}
